"""`python -m tests.benchmarks.drafting OLD REPOSITORY...` times `mine` and a run against the checkout OLD.

Both versions use your package caches, so run it once to fill those.
"""

import shlex
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.measure import Stopwatch
from tests.lab import ROOT, git

WORK = ("`mine --limit 10`", "to the first trial", "the whole run")


def program(source):
    start = f"import sys; sys.path[0:0] = [{str(source)!r}]; import pipelines.cli as cli; sys.exit(cli.main())"
    return sys.executable, "-P", "-c", start


def timed(source, repository, watch, folder):
    git(folder, "clone", "-q", repository, "clone")
    clone, starts, leverlab = folder / "clone", folder / "starts", program(source)
    mining = watch.once(clone, *leverlab, "mine", "--limit", 10)
    print(mining.out, file=sys.stderr)
    script = f"date +%s.%N >> {shlex.quote(str(starts))}; echo done > note.txt"
    agent = ("agent=command", f"agent.argv=[sh,-c,'{script}']")
    started = time.time()
    running = watch.once(clone, *leverlab, "run", "lever=none", "k=1", "stop=fixed", "workers=2", *agent)
    return mining.seconds, min(map(float, starts.read_text().split())) - started, running.seconds


if __name__ == "__main__":
    old, *repositories = (Path(argument).resolve() for argument in sys.argv[1:])
    print("| repository | work | measured | baseline | faster by |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as home:
        watch = Stopwatch(home)
        del watch.env["XDG_CACHE_HOME"]
        for source in (ROOT, old):  # so that neither pays for making Prefect's database
            watch.once(tempfile.mkdtemp(dir=home), *program(source), "run", "k=1")
        for repository in repositories:
            sides = (timed(source, repository, watch, Path(tempfile.mkdtemp(dir=home))) for source in (ROOT, old))
            for work, now, then in zip(WORK, *sides, strict=True):
                print(f"| {repository.name} | {work} | {now:.0f} s | {then:.0f} s | {then / now:.1f}× |", flush=True)
