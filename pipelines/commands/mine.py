"""`leverlab mine`."""

import os
import time
from argparse import ArgumentTypeError
from pathlib import Path

from pipelines.commands.arguments import command_parser
from pipelines.errors import Exit, InputError

DETAILS = """\
A case is a commit that changes source and tests, whose tests fail on its parent and pass on the commit every time.
To prove that, the project's setup and tests run in temporary copies. No agent runs, and nothing is spent."""
NOTES = (
    "Each case failed with no work done and passed with its true commit, in every one of at least three runs.",
    "The prompts come from commit messages. Read them: one that says too little cannot be solved by any arm.",
)


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)


def main(argv: list[str]) -> int:
    parser = command_parser("mine", "", "../my-project --limit 20 --output evals/history.yaml", details=DETAILS)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(), metavar="DIR", help="a git repository")
    parser.add_argument("--limit", type=count, default=10, metavar="N", help="stop at this many cases (default: 10)")
    parser.add_argument("--commits", type=count, default=500, metavar="N", help="look this far back (default: 500)")
    parser.add_argument(
        "--workers", type=count, default=min(4, os.cpu_count() or 1), metavar="N", help="commits at once"
    )
    parser.add_argument(
        "--spec",
        type=Path,
        metavar="FILE",
        help="take the lever, agent and commands from this spec (default: DIR/leverlab.yaml)",
    )
    parser.add_argument(
        "--output", type=Path, metavar="FILE", help="default: DIR/leverlab.yaml, or if that exists, leverlab-mined.yaml"
    )
    arguments = parser.parse_args(argv)

    from pipelines.authoring.messages import say, tell
    from pipelines.authoring.mining.commits import history
    from pipelines.authoring.mining.miner import MAX_FAILED_SETUPS, Miner
    from pipelines.authoring.mining.spec import frame, template, with_cases
    from pipelines.authoring.starter import Project
    from pipelines.authoring.writing import create, render, run_command, shown, spec_path
    from pipelines.planning import MATERIAL_FOLDER
    from pipelines.spec import SPEC_FILE

    project, started = Project(arguments.folder), time.monotonic()
    target, usual = spec_path(arguments.output, project.root, "mined"), project.root / SPEC_FILE
    document = frame(project, arguments.spec or (usual if usual.is_file() else None), target)
    case, withheld = template(document, target)
    tell(f"Looking for {arguments.limit} cases in the last {arguments.commits} commits, testing with `{case.test}`.")
    commits = history(project.root, project.head.commit, arguments.commits)
    result = Miner(case, project.toolchain, withheld, tell).mine(commits, arguments.limit, arguments.workers)
    say(
        f"Cases: {len(result.found)}. Commits read: {result.read}; tested: {result.tried}. "
        f"Time: {time.monotonic() - started:.0f} s.",
        *(f"{number:>5} passed over: it {reason}" for reason, number in result.reasons.most_common()),
    )
    if result.failed_setups >= MAX_FAILED_SETUPS:
        say(f"The search ended after {MAX_FAILED_SETUPS} setups in a row had failed.")
    if result.found:
        create(target, render(with_cases(document, result.found, target), NOTES))
        say(f"Wrote {shown(target)}, and its hidden tests in {shown(target.with_name(MATERIAL_FOLDER))}.")
        say(NOTES[1], f"Next: {run_command(target)}")
    elif not result.interrupted:
        output = f"\nThe first failure ended:\n{result.first_failure[-800:]}" if result.first_failure else ""
        raise InputError(
            "no commit made a case, so nothing was written. Look further back with --commits (a shallow clone needs "
            f"`git fetch --unshallow`), or mend task.setup and task.test in {SPEC_FILE}.{output}"
        )
    return Exit.INTERRUPTED if result.interrupted else Exit.RAN
