"""`python -m tests.benchmarks [NAME...]` prints the tables of `docs/performance.md`. Run it on an idle machine."""

import sys
import tempfile
from pathlib import Path

from tests.benchmarks.harness import BENCHMARKS
from tests.benchmarks.measure import Stopwatch
from tests.lab import Lab

known = {benchmark.__name__: benchmark for benchmark in BENCHMARKS}
if unknown := set(sys.argv[1:]) - set(known):
    sys.exit(f"No benchmark {unknown.pop()}. Choose from: {', '.join(known)}.")
print("| work | measured | baseline | ratio | target, at most |\n| --- | --- | --- | --- | --- |")
with tempfile.TemporaryDirectory() as home:
    for name in sys.argv[1:] or known:
        with tempfile.TemporaryDirectory() as folder:
            known[name](Lab(Path(folder), None), Stopwatch(home))
