"""Prints what it costs to write a report: `python -m tests.reports.benchmark`."""

import argparse
import inspect
import random
import tempfile
import time
import tracemalloc
from pathlib import Path

from reports.html import write_experiment
from tests.reports.samples import agent_trials, patch, result_of, write_files

CODE = inspect.getsource(argparse).splitlines()


def bulky_files(trial):
    """A diff of about 25 kB that no other trial has, with logs to match."""
    dice = random.Random(repr(trial.key))

    def edit(name):
        start = dice.randrange(len(CODE) - 60)
        lines = CODE[start : start + 60]
        edited = (line.replace("self", "this") for line in lines)
        return patch("\n+".join(edited), name=name, removed="\n-".join(lines))

    diff = "".join(edit(f"module_{number}.py") for number in range(5))
    return {"diff.patch": diff, "transcript.txt": diff, "test.log": diff[:3000], "stdout.log": diff * 2}


def measure(total, with_files):
    trials = agent_trials({arm: {f"case-{n}": 5 for n in range(total // 20)} for arm in ("baseline", "careful")})
    result = result_of(trials)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if with_files:
            write_files(folder, trials, bulky_files)
        started = time.process_time()
        write_experiment(result, trials, folder)
        seconds = time.process_time() - started
        tracemalloc.start()
        write_experiment(result, trials, folder)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        size = (folder / "report.html").stat().st_size
    kind = "with files" if with_files else "no files"
    print(f"{total:,} trials, {kind}: {seconds:.1f} s CPU, {peak / 1e6:.0f} MB peak, {size / 1e6:.1f} MB page")


if __name__ == "__main__":
    for workload in ((100, True), (1000, True), (5000, True), (10_000, False)):
        measure(*workload)
