"""False verdicts and interval coverage over a grid of simulated experiments.

Run `python -m tests.benchmarks.error_rates`. It exits 1 if a cell misses its target by more than simulation error.
"""

import argparse
import math
import sys
from dataclasses import dataclass
from itertools import product

import numpy as np

from scorers import analyze
from scorers.effects import interval
from scorers.stats import rates
from scorers.stats.cells import Cells, Pair
from scorers.stats.shares import SHARES
from scorers.stats.simulation import Truth, simulate
from tests.benchmarks.graded import NUMBER, SCORE_GAINS, UNSEEN_OUTLIERS, WORLDS, truth_of
from tests.scorers.experiments import design_for, run_experiment

MOST_FALSE, LEAST_COVERED = 0.05, 0.94
UNCOVERED = "number, 3% outliers that cancel a gain"
SIZES = [(1, 1), (1, 3), (1, 5), (1, 10), (1, 25), (1, 50), (2, 2), (3, 4), (3, 10), (3, 50), (5, 2), (10, 1), (10, 5)]
SIZES += [(10, 20), (30, 1), (30, 3), (30, 10), (100, 1), (100, 2), (100, 5), (100, 50)]
GRADED_SIZES = [(1, 4), (1, 10), (1, 30), (1, 100), (3, 4), (3, 10), (3, 40)]
GRADED_SIZES += [(6, 2), (10, 5), (20, 1), (20, 3), (20, 20)]
# Baseline and candidate means, repeated over the cases.
RATES = {
    "even": ([0.5], [0.5]),
    "rare": ([0.03], [0.03]),
    "near 1": ([0.95], [0.95]),
    "saturated": ([0.4, 0, 1, 0, 1], [0.4, 0, 1, 0, 1]),
    "effects cancel": ([0.3, 0.7], [0.7, 0.3]),
    "rare effects cancel": ([0.4, 1], [0.5, 0.9]),
    "at the margin": ([0.45], [0.55]),
    "at the margin from 1": ([1], [0.9]),
    "rare gain": ([0.02], [0.12]),
    "gain": ([0.3, 0.5, 0.6], [0.6, 0.8, 0.9]),
    "one case gains": ([0.1, 0, 1, 0.5], [0.9, 0, 1, 0.5]),
    "huge gain": ([0.05], [0.95]),
}
COSTS = {
    "same": ([1], [1]),
    "scales differ": ([1, 10, 0.3], [1, 10, 0.3]),
    "effects cancel": ([1, 2], [2, 1]),
    "at the margin": ([1], [1.1]),
    "half": ([1, 3], [0.5, 1.5]),
    "fivefold": ([1], [5]),
}
SIGMAS = [(0.1, 0.1), (0.5, 0.5), (1, 1), (0.3, 1)]
# Through `next_round` and `analyze`: (cases, k, stop, primary, each candidate's gain, trials ahead, share lost).
LOOPS = [
    (3, 10, "fixed", "passed", [0] * 5, 0, 0),
    (3, 20, "early", "passed", [0] * 5, 0, 0),
    (3, 20, "early", "passed", [0, 0.4, 0], 8, 0),
    (1, 50, "early", "passed", [0], 16, 0),
    (5, 20, "early", "passed", [0], 4, 0),
    (5, 20, "early", "passed", [0.2], 4, 0),
    (10, 10, "early", "passed", [0], 8, 0.1),
    (10, 2, "fixed", "cost_usd", [0], 0, 0.2),
    (3, 20, "early", "cost_usd", [0, 0.5], 8, 0.05),
]


@dataclass
class Cell:
    family: str
    name: str
    runs: int
    false: float
    covered: float

    def holds(self, errors):
        """Whether both targets are met, to within that many standard errors of the simulation."""
        slack = errors * math.sqrt(0.05 * 0.95 / self.runs)
        return self.false <= MOST_FALSE + slack and self.covered >= LEAST_COVERED - slack


def wrong(truth, share, margin, higher, lower, equivalent):
    """`share` is the true effect in the margin's units."""
    return (higher & (truth < 1e-9)) | (lower & (truth > -1e-9)) | (equivalent & (abs(share) > margin - 1e-9))


def grid_cell(name, cases, k, stop, sigma=None, runs=4000):
    primary, means = ("passed", RATES[name]) if sigma is None else ("cost_usd", COSTS[name])
    design = design_for(cases, k=k, stop=stop, primary=primary)
    truth = Truth(*(np.resize(np.array(arm, float), cases) for arm in means), sigma or (0, 0))
    label = f"{name}, {cases} cases, k={k}" + (f", sigma {sigma}" if sigma else "")
    kind = "rates" if sigma is None else "costs, equal sigma" if sigma[0] == sigma[1] else "costs, sigma 0.3 against 1"
    seed = [cases, k, *f"{name}{stop}{sigma}".encode()]
    return Cell(f"{kind}, {stop}", label, runs, *false_and_covered(design, truth, runs, seed))


def graded_cell(primary, name, cases, k, stop, runs=4000):
    design = design_for(cases, k=k, stop=stop, primary=primary, further_metrics=[NUMBER])
    figures = false_and_covered(design, truth_of(WORLDS[primary][name], cases), runs, [cases, k, *name.encode()])
    kind = UNCOVERED if name in UNSEEN_OUTLIERS else "number" if primary == NUMBER.name else primary
    return Cell(f"{kind}, {stop}", f"{name}, {cases} cases, k={k}", runs, *figures)


def false_and_covered(design, truth, runs, seed):
    scale = 1 if design.metric.is_absolute else abs(truth.baseline.mean())
    share = truth.effect / scale if scale else 0
    false = missed = 0
    for ending in simulate(design, truth, runs, seed):
        low, high = interval(design.metric, ending.pair, ending.level)
        false += wrong(truth.effect, share, design.margin, low > 0, high < 0, ending.within_margin).sum()
        missed += ((low > truth.effect + 1e-9) | (high < truth.effect - 1e-9)).sum()
    return false / runs, 1 - missed / runs


def loop_cell(cases, k, stop, primary, gains, ahead, lost, runs=1000):
    """A run counts as false, or as not covered, if any of its candidates is."""
    design = design_for(cases, len(gains), k=k, stop=stop, primary=primary)
    baseline = np.resize([0.5, 0.4, 0.3], cases)
    means = [baseline, *(baseline + gain for gain in gains)]
    random = np.random.default_rng([cases, k, ahead, len(gains)])
    false = missed = 0
    for _ in range(runs):
        comparisons = analyze(design, run_experiment(design, means, random, ahead=ahead, lost=lost)).comparisons
        faults = []
        for gain, comparison in zip(gains, comparisons, strict=True):
            low, high = comparison.metrics[primary].ci or (-math.inf, math.inf)
            share = gain if primary == "passed" else gain / baseline.mean()
            mistaken = wrong(gain, share, design.margin, low > 0, high < 0, comparison.verdict == "equivalent")
            faults.append((mistaken, not low <= gain <= high))
        false, missed = np.add((false, missed), np.any(faults, axis=0))
    name = f"{primary}, {stop}, {cases} cases, k={k}, gains {gains}, {ahead} ahead, {lost:.0%} lost"
    return Cell("whole loop", name, runs, false / runs, 1 - missed / runs)


def coverage_if_quiet_cases_were_dropped(cases=30, k=20, pilot=4, baseline=0.02, candidate=0.12, runs=4000):
    """Why every case runs in every round: stop running those whose first rounds all failed, and see what is lost."""
    passed = np.random.default_rng(0).random((2, runs, cases, k)) < np.reshape([baseline, candidate], (2, 1, 1, 1))
    n = np.where(passed[..., :pilot].any(axis=(0, 3)), float(k), pilot)
    mean = (passed * (np.arange(k) < n[..., None])).sum(-1) / n
    low, high = rates.RATES.interval(Pair(*(Cells(n, arm, arm * (1 - arm)) for arm in mean)), 0.05)
    return np.mean((low <= candidate - baseline) & (candidate - baseline <= high))


def grid(runs):
    for (cases, k), stop in product(SIZES, ("fixed", "early")):
        if k > 1 or stop == "fixed":
            count = runs if cases < 100 else runs // 2
            yield from (grid_cell(name, cases, k, stop, runs=count) for name in RATES)
            if cases * k >= 10:
                yield from (grid_cell(name, cases, k, stop, sigma, count) for name, sigma in product(COSTS, SIGMAS))


def graded_grid(runs, primaries=WORLDS):
    for primary, (cases, k), stop in product(primaries, GRADED_SIZES, ("fixed", "early")):
        if stop == "fixed" or (k > 1 and primary != "judge"):
            yield from (graded_cell(primary, name, cases, k, stop, runs) for name in WORLDS[primary])


def score_power(runs):
    """What the score's own interval gains over treating each score as a yes or no."""
    print("| score: baseline, candidate | cases, k | finds | own interval | as a yes or no |\n" + "| --- " * 5 + "|")
    for name, (arms, cases, k) in SCORE_GAINS.items():
        design, truth = design_for(cases, k=k, primary="score"), truth_of(arms, cases)
        (ending,) = simulate(design, truth, runs)
        intervals = [test.interval(ending.pair, design.alpha) for test in (SHARES, rates.RATES)]
        found = [low > 0 if truth.effect else np.maximum(-low, high) < design.margin for low, high in intervals]
        verdict = "better" if truth.effect else "equivalent"
        print(f"| {name} | {cases}, {k} | {verdict} | {found[0].mean():.0%} | {found[1].mean():.0%} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=4000, help="simulated experiments in each cell of the grid")
    parser.add_argument("--loops", type=int, default=1000, help="and in each that goes through the whole loop")
    parser.add_argument("--graded", action="store_true", help="only score, number, triggered and judge")
    arguments = parser.parse_args()
    cells = [*graded_grid(arguments.runs)]
    if not arguments.graded:
        cells += [*grid(arguments.runs), *(loop_cell(*loop, runs=arguments.loops) for loop in LOOPS if arguments.loops)]
    print("| simulated | cells | false verdicts: mean | most | coverage: mean | least |\n" + "| --- " * 6 + "|")
    for family in sorted({cell.family for cell in cells}):
        false, covered = np.array([(cell.false, cell.covered) for cell in cells if cell.family == family]).T
        figures = " | ".join(f"{share:.1%}" for share in (false.mean(), false.max(), covered.mean(), covered.min()))
        print(f"| {family} | {len(false)} | {figures} |")
    failed = [cell for cell in cells if not cell.holds(errors=3) and not cell.family.startswith(UNCOVERED)]
    for cell in [cell for cell in cells if cell.family == "whole loop" or not cell.holds(errors=1)]:
        mark = " MISSED" if cell in failed else ""
        print(f"{cell.family}: {cell.name}: {cell.false:.1%} false, {cell.covered:.1%} covered{mark}")
    print(f"Coverage if cases with no pass in 4 rounds were dropped: {coverage_if_quiet_cases_were_dropped():.1%}")
    score_power(arguments.runs)
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
