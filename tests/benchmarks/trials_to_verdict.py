"""Expected trials for 80% power, against a fixed-size two-stage percentile bootstrap, on simulated pass rates.

Run `python -m tests.benchmarks.trials_to_verdict`. It exits 1 if either set of designs gains less than twofold.
With `plan`, it checks the power that `leverlab plan` states instead.
"""

import argparse
import sys
from functools import cache, partial

import numpy as np
import pandas as pd
from scipy import stats

from scorers import analyze
from scorers.power import detectable
from scorers.stats.simulation import Truth, simulate
from scorers.trial import columns
from tests.pipelines.clocked import play
from tests.scorers.experiments import design_for, run_experiment

POWER, LEAST_GAIN, RESAMPLES = 0.8, 2.0, 500
WORKERS = 4  # the default
# The stopping rule's constants were chosen on TUNED alone.
TUNED = {
    "2 cases, +30": ([0.3, 0.5], [0.6, 0.8]),
    "3 cases, +20": ([0.3, 0.5, 0.6], [0.5, 0.7, 0.8]),
    "5 cases, +20": ([0.2, 0.3, 0.5, 0.6, 0.7], [0.4, 0.5, 0.7, 0.8, 0.9]),
    "10 cases, 4 saturated, +15": (
        [0, 0, 1, 1, 0.2, 0.3, 0.4, 0.5, 0.5, 0.6],
        [0, 0, 1, 1, 0.45, 0.55, 0.65, 0.75, 0.75, 0.85],
    ),
}
HELD_OUT = {
    "1 case, +25": ([0.4], [0.65]),
    "4 rare cases, +15": ([0.05, 0.1, 0.1, 0.15], [0.2, 0.25, 0.25, 0.3]),
    "4 cases, uneven, +20": ([0.2, 0.4, 0.5, 0.7], [0.5, 0.65, 0.65, 0.8]),
    "6 easy cases, +12": ([0.7, 0.75, 0.8, 0.8, 0.85, 0.85], [0.82, 0.87, 0.92, 0.92, 0.97, 0.97]),
    "8 cases, +15": (np.linspace(0.1, 0.8, 8), np.linspace(0.25, 0.95, 8)),
    "20 cases, +10": (np.linspace(0.1, 0.8, 20), np.linspace(0.2, 0.9, 20)),
    "30 cases, 20 saturated, +7": ([0, 1] * 10 + [0.3, 0.5] * 5, [0, 1] * 10 + [0.51, 0.71] * 5),
}
# (cases, k, stop, primary, candidates)
PLANS = [
    (3, 10, "fixed", "passed", 1),
    (3, 20, "early", "passed", 2),
    (1, 30, "early", "passed", 1),
    (100, 8, "early", "passed", 1),
    (600, 1, "fixed", "passed", 1),
    (5, 10, "fixed", "cost_usd", 1),
    (5, 20, "early", "cost_usd", 1),
]


def leverlab(truth, stop, runs, k):
    """The chance of `better`, and the expected trials."""
    cases = len(truth.baseline)
    better = rounds = 0
    for ending in simulate(design_for(cases, k=k, stop=stop), truth, runs, seed=2):
        better += (ending.different & (ending.pair.effect > 0)).sum()
        rounds += ending.rounds * len(ending.different)
    return better / runs, 2 * cases * rounds / runs


def bootstrap(truth, runs, k):
    """Resample cases, then each drawn case's trials, and find a gain when the 95% interval lies above zero."""
    random, cases = np.random.default_rng(2), len(truth.baseline)
    better = 0
    for _ in range(runs):
        seen = random.binomial(k, [truth.baseline, truth.candidate]) / k
        drawn = random.binomial(k, seen[:, random.integers(cases, size=(RESAMPLES, cases))])
        better += np.quantile((drawn[1] - drawn[0]).sum(-1), 0.025) > 0
    return better / runs, 2 * cases * k


def at_equal_power(outlook):
    """k and the expected trials at exactly 80% power, interpolated between the two k that straddle it."""
    outlook = cache(outlook)
    low, high = 1, 2
    while outlook(high)[0] < POWER:
        low, high = high, 2 * high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if outlook(middle)[0] < POWER else (low, middle)
    powers, trials = zip(outlook(low), outlook(high), strict=True)
    return np.interp(POWER, powers, (low, high)), np.interp(POWER, powers, trials)


def fewest_possible(truth):
    """Wald's bound on any sequential test that knows the true rates, and runs only the cases that differ."""
    middle = (truth.baseline + truth.candidate) / 2
    evidence = sum(stats.entropy([arm, 1 - arm], [middle, 1 - middle]) for arm in (truth.baseline, truth.candidate))
    return 2 * stats.entropy([POWER, 1 - POWER], [0.025, 0.975]) / evidence[evidence > 0].mean()


def trials_saved(runs):
    print("| design | bootstrap | fixed | early | its k | gain | over fixed | bound |")
    print("| --- " * 8 + "|")
    gains, sizes = [], {}
    for title, designs in (("tuned", TUNED), ("held out", HELD_OUT)):
        ratios = []
        for name, arms in designs.items():
            truth = Truth(*np.array(arms, float))
            _, baseline = at_equal_power(partial(bootstrap, truth, runs // 5))
            _, fixed = at_equal_power(partial(leverlab, truth, "fixed", runs))
            k, early = at_equal_power(partial(leverlab, truth, "early", runs))
            sizes[name] = round(k), baseline
            fewest = fewest_possible(truth)
            ratios.append((baseline / early, fixed / early, baseline / fewest))
            figures = [f"{count:.0f}" for count in (baseline, fixed, early, k)] + [f"{x:.2f}" for x in ratios[-1]]
            print(f"| {name} | {' | '.join(figures)} |", flush=True)
        means = stats.gmean(ratios)
        print(f"| **geometric mean, {title}** | | | | | {' | '.join(f'**{mean:.2f}**' for mean in means)} |")
        gains.append(means[0])
    as_scheduled(sizes, runs // 20)
    return bool(min(gains) < LEAST_GAIN)


def as_scheduled(sizes, runs):
    """The same k through the flow's own schedule, which starts trials ahead to keep its workers busy."""
    for title, designs in (("tuned", TUNED), ("held out", HELD_OUT)):
        figures = []
        for name, rates in designs.items():
            k, baseline = sizes[name]
            outcomes = []
            for seed in range(runs):
                played = play(design := design_for(len(rates[0]), k=k, stop="early", seed=seed), rates, WORKERS)
                verdict = analyze(design, pd.DataFrame(columns(played.trials))).comparisons[0].verdict
                outcomes.append((verdict == "better", len(played.trials), played.busy))
            better, trials, busy = np.mean(outcomes, axis=0)
            figures.append((better, baseline / trials, busy))
        better, gain, busy = stats.gmean(figures)
        print(f"{title}, {WORKERS} workers: {better:.1%} power, gain {gain:.2f}, workers {busy:.0%} busy", flush=True)


def whole_loop(design, means, runs):
    """The chance of `better` and the mean trials, following `next_round` and judged by `analyze`."""
    random = np.random.default_rng(3)
    frames = (run_experiment(design, means, random, sigma=0.5) for _ in range(runs))
    return np.mean([(analyze(design, each).comparisons[0].verdict == "better", len(each)) for each in frames], axis=0)


def stated_power(runs):
    """`plan`'s figures against experiments that follow `next_round` and are judged by `analyze`."""
    random, gaps = np.random.default_rng(3), []
    for cases, k, stop, primary, candidates in PLANS:
        design = design_for(cases, candidates, k=k, stop=stop, primary=primary)
        stated = detectable(design)
        improved = 0.5 + stated.effect if primary == "passed" else 0.5 * (1 - stated.effect)
        means = [[0.5] * cases] + [[improved] * cases] * candidates
        better, trials = whole_loop(design, means, runs // 20)
        gaps.append(abs(better - stated.better))
        print(
            f"{primary}, {stop}, {cases} cases, k={k}, {candidates + 1} arms, effect {stated.effect}: stated "
            f"{stated.better:.1%} in {stated.trials:.0f} trials, got {better:.1%} in {trials:.0f}"
        )
    print(f"Largest gap in power: {100 * max(gaps):.1f} points")
    for gain in (0, 0.05, 0.1, 0.2):
        design, truth = design_for(3), Truth(np.full(3, 0.4), np.full(3, 0.4 + gain))
        firsts = (run_experiment(design, [truth.baseline, truth.candidate], random) for _ in range(runs // 200))
        settled = [
            sum(
                (end.different | end.within_margin).sum()
                for end in simulate(design_for(3, k=k, stop="early"), truth, 50)
            )
            for k in filter(None, (analyze(design, trials).comparisons[0].next_k for trials in firsts))
        ]
        print(f"True gain {gain}: the k named after an inconclusive 3 × 10 run settles {np.mean(settled) / 50:.0%}")
    return bool(max(gaps) > 0.05)


def main():
    parts = {"trials": trials_saved, "plan": stated_power}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts, default="trials")
    parser.add_argument("--runs", type=int, default=10_000, help="simulated experiments; the slow checks use fewer")
    arguments = parser.parse_args()
    return parts[arguments.part](arguments.runs)


if __name__ == "__main__":
    sys.exit(main())
