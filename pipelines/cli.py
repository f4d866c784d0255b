"""The `leverlab` console script: finds the command, and turns its failures into exit statuses."""

import io
import os
import signal
import sys
from importlib import import_module

from pipelines.errors import Exit, IncompleteError, InputError

# Each is a module of `pipelines.commands` with a `main(argv)`, imported only when it is called.
COMMANDS = {
    "run": "run an experiment, or a sweep with -m",
    "plan": "show the trials, cost, time and detectable effect; spends nothing",
    "doctor": "check git, the agent CLI, the sandbox and each case; spends nothing",
    "init": "write a leverlab.yaml for a repository",
    "quick": "try a skill on the repository here, with no spec",
    "mine": "turn the repository's history into verified cases",
    "propose": "draft an experiment from the working diff or two functions",
    "review": "check a spec before a run, or a result after one",
    "analyze": "give a verdict and a report for a table of trials made elsewhere",
    "report": "render an experiment again, or the history page",
    "sql": "query the history",
    "serve": "make specs runnable and schedulable from the Prefect UI",
}


def usage() -> str:
    rows = "\n".join(f"  {name:<9}{summary}" for name, summary in COMMANDS.items())
    return f"usage: leverlab COMMAND [ARGS]\n\n{rows}\n\nexample:\n  leverlab run lever=skill k=20"


def main(argv: list[str] | None = None) -> int:
    command, *arguments = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if command in ("-h", "--help"):
        print(usage())
        return Exit.RAN
    if command == "--version":
        from importlib.metadata import version

        print(version("leverlab"))
        return Exit.RAN
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, signal.default_int_handler)
    try:
        if command not in COMMANDS:
            raise InputError(f"there is no command {command!r}. Choose one of: {', '.join(COMMANDS)}.")
        return int(import_module(f"pipelines.commands.{command}").main(arguments))
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return Exit.BAD_INPUT
    except IncompleteError as error:
        print(f"incomplete: {error}", file=sys.stderr)
        return Exit.INCOMPLETE
    except BrokenPipeError:  # as into `head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Exit.RAN
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return Exit.INTERRUPTED


if __name__ == "__main__":
    sys.exit(main())
