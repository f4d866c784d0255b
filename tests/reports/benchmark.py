"""Prints what it costs to write a report: `python -m tests.reports.benchmark`."""

import argparse
import inspect
import random
import tempfile
import time
import tracemalloc
from pathlib import Path

from reports.html import write_experiment
from tests.reports import graded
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


def coding(total):
    trials = agent_trials({arm: {f"case-{n}": 5 for n in range(total // 20)} for arm in ("baseline", "careful")})
    return result_of(trials), trials


def prose(total):
    trials = graded.email_trials(cases=[f"case-{n}" for n in range(total // 20)])
    for trial in trials:
        trial.reasons["one-ask"] += f" It is the draft for {trial.key}." * 5
    return graded.graded_result(trials), trials


def prose_files(trial):
    """An answer of 2 kB and a document of 30 kB that no other trial has, with logs to match."""
    answer = f"{trial.key}\n{trial.answer * 8}"[:2000]
    document = random.Random(repr(trial.key)).randbytes(30_000)
    logs = dict.fromkeys(("answer.txt", "transcript.txt", "stdout.log", "graders.log"), answer)
    return logs | {"diff.patch": "", "submission.tar": graded.archive({"memo.docx": document, "email.md": answer})}


WORKLOADS = {
    "with files": (coding, bulky_files, (100, 1000, 5000)),
    "with no files": (coding, None, (10_000,)),
    "with graders, answers and documents": (prose, prose_files, (1000, 10_000)),
}


def measure(total, kind, experiment, files):
    result, trials = experiment(total)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if files:
            write_files(folder, trials, files)
        started = time.process_time()
        write_experiment(result, trials, folder)
        seconds = time.process_time() - started
        tracemalloc.start()
        write_experiment(result, trials, folder)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        size = (folder / "report.html").stat().st_size
    print(f"{total:,} trials {kind}: {seconds:.1f} s CPU, {peak / 1e6:.0f} MB peak, {size / 1e6:.1f} MB page")


if __name__ == "__main__":
    for kind, (experiment, files, totals) in WORKLOADS.items():
        for total in totals:
            measure(total, kind, experiment, files)
