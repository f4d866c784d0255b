"""leverlab's own time and memory, each as a ratio to a baseline in the same run. Agents are scripts."""

import json
import random
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

from msgspec.structs import replace

from pipelines.store import Store
from tests.benchmarks.measure import LEVERLAB
from tests.lab import FIX, HAS_SKILL, PROJECT, commit, git, shell_agent, write

HELPED = f"{HAS_SKILL} && {FIX}; true"
EMPTY_FLOW = "from prefect import flow\n@flow\ndef empty(): pass\nempty()"
EMPTY_TASKS = "from prefect import flow, task\n@task\ndef t(): pass\n@flow\ndef f():\n for _ in range(1000): t()\nf()"
LIBRARIES = "import pingouin, duckdb, plotly.graph_objects"


def row(work, measured, baseline, baseline_name, target, unit="s"):
    figures = f"{measured:.2f} {unit} | {baseline_name}: {baseline:.2f} {unit} | {measured / baseline:.2f}×"
    print(f"| {work} | {figures} | {target} |", flush=True)


def cases(count):
    return [{"id": f"case-{number}", "prompt": "Fix it."} for number in range(count)]


def start_up(lab, watch):
    imports = watch.python(lab.folder, "import prefect, pingouin", runs=5)
    for work, arguments, code in [
        ("`--help`", "--help", 0),
        ("a spec error", "k=0", 2),
        ("a missing skill", "lever.candidates=[x]", 2),
    ]:
        seconds = watch.median(lab.folder, LEVERLAB, "run", arguments, code=code, runs=5)
        row(work, seconds, imports, "importing Prefect and pingouin", "0.25×")


def real_repository(lab, watch):
    dice = random.Random(0)
    files = {f"src/{n // 50}/{n}.py": "".join(f"x{dice.random()}\n" for _ in range(150)) for n in range(5000)}
    setup = "sleep 2.9; mkdir deps; head -c 8000000 /dev/urandom | split -b 4000 -a 3 - deps/"
    lab.spec(HELPED, files=files | {".gitignore": "deps/"}, task={"setup": setup, "cases": cases(2)}, k=20)

    def fresh_worktree(number):
        folder = lab.folder / f"worktree-{number}"
        git(lab.repo, "worktree", "add", "-q", "--detach", folder)
        subprocess.run(f"{setup}; {FIX}; git diff >/dev/null; sh test.sh", shell=True, cwd=folder, check=True)
        git(lab.repo, "worktree", "remove", "--force", folder)

    seconds = watch.median(lab.folder, LEVERLAB, "run", runs=1)
    started = time.perf_counter()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(fresh_worktree, range(80)))
    baseline = time.perf_counter() - started
    row("80 trials, 2 workers, 5,000 files, a 3 s setup", seconds, baseline, "a worktree and setup each", "0.2×")


def tiny_repository(lab, watch):
    lab.spec(HELPED, k=20, workers=4)
    seconds = watch.median(lab.folder, LEVERLAB, "run")
    row("40 trials on a tiny repository", seconds, watch.python(lab.folder, EMPTY_FLOW), "an empty flow", "1.5×")


def ten_times_the_trials(lab, watch):
    lab.spec(HELPED, task={"cases": cases(10)}, workers=4)
    watch.once(lab.folder, LEVERLAB, "run")
    small, large = (watch.once(lab.folder, LEVERLAB, "run", f"k={k}") for k in (25, 250))
    row("5,000 trials", large.seconds, small.seconds, "500 trials", "11×")
    row("5,000 trials, memory", large.megabytes, small.megabytes, "500 trials", "2×", "MB")


def many_workers(lab, watch):
    lab.spec("sleep $(shuf -i 25-75 -n 1 | sed 's/./&./')", task={"cases": cases(4)}, k=60, workers=32)
    watch.once(lab.folder, LEVERLAB, "run")
    trials = lab.trials()
    first = min(datetime.fromisoformat(trial.started_at) for trial in trials).timestamp()
    last = max(file.stat().st_mtime for file in lab.out.glob("experiments/*/trials/*/*/*"))
    ideal = sum(trial.seconds for trial in trials) / 32
    row("480 trials of 2.5 to 7.5 s, 32 workers", last - first, ideal, "the agents' time over 32", "1.15×")


def loud_trial(lab, watch):
    lab.spec(f"sleep 2; {HAS_SKILL} && yes 'a line of output' | head -c ${{BYTES:-0}}; true")
    watch.once(lab.folder, LEVERLAB, "run")
    quiet, loud = (watch.once(lab.folder, LEVERLAB, "run", f"agent.env.BYTES={size}") for size in (0, 10**9))
    row("a trial that prints 1 GB, memory", loud.megabytes, quiet.megabytes, "a quiet one", "+100 MB", "MB")


def function_spec(lab, count, k):
    write(lab.folder, {"f.py": "def old(x): return x\ndef new(x): return x\n"})
    lever = {"kind": "function", "baseline": "f.py:old", "candidates": ["f.py:new"]}
    task = {"cases": [{"id": f"c{n}", "input": n, "expected": n} for n in range(count)]}
    write(lab.folder, {"function.yaml": json.dumps({"k": k, "lever": lever, "task": task})})
    return "spec=function.yaml"


def instant_function(lab, watch):
    seconds = watch.median(lab.folder, LEVERLAB, "run", function_spec(lab, 50, 10), runs=1)
    row("1,000 trials of a function", seconds, watch.python(lab.folder, EMPTY_TASKS, 1), "1,000 empty tasks", "2×")


def regrading(lab, watch):
    """The stored trials are copies of one real round."""
    script, task = f"seq 300; {HELPED}", {"cases": cases(10)}
    lab.spec(script, task=task)
    watch.once(lab.folder, LEVERLAB, "run")
    experiment, baseline = Store(lab.out).find("last"), watch.python(lab.folder, LIBRARIES)
    first, folders = experiment.trials(), experiment.trial_folders
    graders = [{"name": f"has-{n}", "kind": "match", "pattern": f"^{n}$"} for n in (1, 300, 301)]
    graders[0]["target"] = "diff"
    lab.spec(script, task=task | {"graders": graders})
    for done, k in ((1, 50), (50, 500)):
        copies = [replace(trial, trial=number) for trial in first for number in range(done + 1, k + 1)]
        for copy in copies:
            shutil.copytree(experiment.folder / copy.folder, folders.of(copy.key))
        experiment.journal.append("attempts", *(replace(copy, folder=folders.name(copy.key)) for copy in copies))
        seconds = watch.median(lab.folder, LEVERLAB, "regrade", experiment.id, runs=3 if k == 50 else 1)
        work, target = f"`regrade`, {20 * k:,} trials, 3 `match` graders", "3×" * (k == 50)
        row(work, seconds, baseline, "importing pingouin, DuckDB and Plotly", target)


def every_lever(lab, watch):
    commit(lab.repo, PROJECT)
    write(lab.folder, {"rules.md": "Be careful."})
    twins = {"baseline": shell_agent("true", name="a"), "candidates": [shell_agent(FIX, name="b")]}
    levers = {"skill": {"candidates": ["skills/careful"]}, "instructions": {"candidates": ["rules.md"]}, "none": {}}
    levers |= {"model": {"baseline": "a", "candidates": ["b"]}, "cli": twins}
    levers |= {
        "ref": {"baseline": "HEAD", "candidates": ["WORKTREE"]},
        "function": {"baseline": ["cat"], "candidates": [["rev"]]},
    }
    baseline = watch.python(lab.folder, EMPTY_FLOW)
    for kind, lever in levers.items():
        data = {"run": "cat", "cases": [{"id": "a", "input": 1, "expected": 1}]} if kind in ("ref", "function") else {}
        lab.spec(HELPED, lever={"kind": kind, **lever}, task=data, workers=4)
        for k in (20, 200):
            seconds = watch.once(lab.folder, LEVERLAB, "run", f"k={k}").seconds
            row(f"`lever={kind}`, {2 * k} trials", seconds, baseline, "an empty flow", "")


def every_command(lab, watch):
    baseline, dice = watch.python(lab.folder, LIBRARIES), random.Random(0)

    def timed(work, *arguments, folder=lab.folder, target="", runs=1):
        seconds = (
            watch.median(folder, LEVERLAB, *arguments, runs=runs)
            if runs
            else watch.once(folder, LEVERLAB, *arguments).seconds
        )
        row(work, seconds, baseline, "importing pingouin, DuckDB and Plotly", target)

    for count in (10, 100):
        lab.spec(HELPED, task={"cases": cases(count)}, k=50, stop="early")
        timed(f"`plan`, {count} cases", "plan", target="3×")
        timed(f"`doctor`, {count} cases", "doctor")
        lines = [
            f"c{n % count},{'ab'[n // count % 2]},{dice.random() < 0.5},{dice.lognormvariate(0, 1)}"
            for n in range(100 * count)
        ]
        write(lab.folder, {"trials.csv": "\n".join(["case,arm,passed,cost_usd", *lines])})
        size = f"{100 * count:,} trials"
        timed(f"`analyze`, {size}", "analyze", "trials.csv", "--baseline", "a", target="3×")
        timed(f"`report`, {size}", "report", "last")
        timed(f"`review`, {size}", "review", "last")
        timed(f"`sql`, {size}", "sql", "SELECT arm, avg(cost_usd) FROM trials GROUP BY 1")
    for count in (3, 30):
        project = lab.folder / f"project-{count}"
        source = ""
        commit(project, {"Makefile": "test:\n\tpython3 -m unittest discover -s tests\n", "tests/test_a.py": ""})
        for n in range(count):
            source += f'def f{n}(x):\n    """\n    >>> f{n}(1)\n    {n + 1}\n    """\n    return x + {n}\n'
            test = f"import unittest, calc\nclass T(unittest.TestCase):\n def test(s): assert calc.f{n}(0) == {n}\n"
            commit(
                project, {"calc.py": source, f"tests/test_{n}.py": test}, f"Add a function that adds {n} to a number"
            )
        timed(f"`init`, {count} commits", "init", folder=project, runs=0)
        timed(f"`mine`, {count} commits", "mine", "--limit", count, "--output", "mined.yaml", folder=project, runs=0)
        write(project, {"calc.py": source.replace("x + 1\n", "1 + x\n")})
        timed(f"`propose`, {count} functions", "propose", "--yes", "--output", "proposed.yaml", folder=project, runs=0)


BENCHMARKS = [
    *(start_up, real_repository, tiny_repository, ten_times_the_trials, many_workers, loud_trial, instant_function),
    *(regrading, every_lever, every_command),
]
