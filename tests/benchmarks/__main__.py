"""`python -m tests.benchmarks [NAME...]` prints the tables of `docs/performance.md`. Run it on an idle machine.

The simulations of `docs/methods.md` run only when named. They exit 1 if a target is missed.
"""

import sys
import tempfile
from pathlib import Path

from tests.benchmarks.harness import BENCHMARKS
from tests.benchmarks.measure import Stopwatch
from tests.benchmarks.ranking import ranking_coverage
from tests.benchmarks.reuse import reuse_drift, reuse_errors, reuse_trials
from tests.benchmarks.savings import cheaper_errors, cheaper_trials
from tests.benchmarks.screening import screening_errors, screening_loops, screening_plan, screening_trials
from tests.lab import Lab

timed = {benchmark.__name__: benchmark for benchmark in BENCHMARKS}
SIMULATIONS = (
    *(cheaper_trials, cheaper_errors, ranking_coverage),
    *(screening_trials, screening_errors, screening_loops, screening_plan),
    *(reuse_trials, reuse_errors, reuse_drift),
)
simulated = {benchmark.__name__: benchmark for benchmark in SIMULATIONS}
names = sys.argv[1:] or list(timed)
if unknown := set(names) - {*timed, *simulated}:
    sys.exit(f"No benchmark {unknown.pop()}. Choose from: {', '.join([*timed, *simulated])}.")
if chosen := [timed[name] for name in names if name in timed]:
    print("| work | measured | baseline | ratio | target, at most |\n| --- | --- | --- | --- | --- |")
with tempfile.TemporaryDirectory() as home:
    for benchmark in chosen:
        with tempfile.TemporaryDirectory() as folder:
            benchmark(Lab(Path(folder), None), Stopwatch(home))
missed = [name for name in names if name in simulated and simulated[name]()]
sys.exit(f"Missed its target: {', '.join(missed)}." if missed else 0)
