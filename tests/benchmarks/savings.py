"""`goal=cheaper` on simulated trials: how many it needs, and how often it keeps a candidate that is at the margin."""

import itertools
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import stats

from scorers import analyze
from scorers.stats.cells import Pair
from scorers.stats.simulation import Truth, simulate
from scorers.stats.stopping import Level, Reading
from tests.benchmarks.trials_to_verdict import at_equal_power
from tests.scorers.experiments import design_for, run_experiment

LEAST_GAIN, RUNS = 2.0, 4000
# (the rates of both arms, margin, saving, sigma of the cost). These were looked at while the rule was written.
TUNED = {
    "3 cases": ([0.3, 0.5, 0.7], 0.15, 0.4, 0.5),
    "10 cases, 4 saturated": ([0, 0, 1, 1, 0.2, 0.4, 0.5, 0.6, 0.7, 0.8], 0.1, 0.5, 0.5),
}
# These were fixed before any was run, and no constant of the rule was chosen on them.
HELD_OUT = {
    "1 case, margin 20": ([0.6], 0.2, 0.5, 0.5),
    "4 easy cases": ([0.8, 0.85, 0.9, 0.95], 0.1, 0.6, 0.5),
    "5 hard cases, margin 15": ([0.2, 0.25, 0.3, 0.35, 0.4], 0.15, 0.3, 0.5),
    "8 cases, a saving of 20%": (np.linspace(0.2, 0.9, 8), 0.1, 0.2, 0.5),
    "12 cases, widely spread costs": (np.linspace(0.3, 0.95, 12), 0.1, 0.4, 1.0),
    "20 cases, margin 5": (np.linspace(0.1, 0.95, 20), 0.05, 0.3, 0.5),
    "40 cases, 28 saturated": ([0, 1] * 14 + [0.4, 0.7] * 6, 0.05, 0.5, 0.7),
}


def truth_of(baseline, candidate, saving, sigma):
    cases = len(baseline)
    cost = Truth(np.ones(cases), np.full(cases, 1 - saving), (sigma, sigma))
    return Truth(np.array(baseline, float), np.array(candidate, float), cost=cost)


def kept(design, truth, k):
    """The chance of KEEP, and the expected trials."""
    endings = list(simulate(replace(design, k=k), truth, RUNS, seed=2))
    rounds = sum(ending.rounds * len(ending.kept) for ending in endings)
    return sum(ending.kept.sum() for ending in endings) / RUNS, 2 * len(design.cases) * rounds / RUNS


def equivalent(design, truth, alpha, k):
    """The chance that the interval lies inside both margins at a fixed size. It need show nothing of the cost."""
    (ending,) = simulate(replace(design, k=k), replace(truth, cost=None), RUNS, seed=2)
    sides = [ending.pair, Pair(ending.pair.candidate, ending.pair.baseline)]
    inside = [Reading(design.metric, design.margin, pair, Level(alpha)).no_worse for pair in sides]
    return np.mean(inside[0] & inside[1]), 2 * len(design.cases) * k


def cheaper_trials(sets=(("tuned", TUNED), ("held out", HELD_OUT))):
    print("| design | equivalence | at 90% | cheaper, fixed | cheaper, early | its k | gain | over 90% |")
    print("| --- " * 8 + "|")
    for title, designs in sets:
        gains = []
        for name, (rates, margin, saving, sigma) in designs.items():
            design, truth = design_for(len(rates), margin=margin), truth_of(rates, rates, saving, sigma)
            two_sided = [at_equal_power(partial(equivalent, design, truth, alpha))[1] for alpha in (0.05, 0.1)]
            _, fixed = at_equal_power(partial(kept, replace(design, goal="cheaper"), truth))
            k, early = at_equal_power(partial(kept, replace(design, goal="cheaper", stop="early"), truth))
            gains.append(np.divide(two_sided, early))
            figures = [f"{count:.0f}" for count in (*two_sided, fixed, early, k)] + [f"{x:.2f}" for x in gains[-1]]
            print(f"| {name} | {' | '.join(figures)} |", flush=True)
        means = stats.gmean(gains)
        print(f"| **geometric mean, {title}** | | | | | | **{means[0]:.2f}** | **{means[1]:.2f}** |")
    return bool(means[0] < LEAST_GAIN)


def rates_at_margin():
    shapes = {
        "even": lambda cases: np.full(cases, 0.55),
        "spread": lambda cases: np.linspace(0.3, 0.9, cases),
        "easy": lambda cases: np.full(cases, 0.95),
        "full": lambda cases: np.ones(cases),
        "hard": lambda cases: np.full(cases, 0.25),
    }
    sizes = [(1, 30), (1, 100), (3, 10), (3, 50), (10, 5), (10, 25), (40, 1), (40, 6)]
    for (cases, k), shape, margin in itertools.product(sizes, shapes.values(), (0.05, 0.1, 0.2)):
        yield {"cases": cases, "k": k, "margin": margin}, truth_of(shape(cases), shape(cases) - margin, 0.6, 0.3)
    for cases, k in sizes[4:]:  # the whole loss falls on one case in five
        baseline = np.resize([0.9, 1, 0, 1, 0.5], cases)
        yield {"cases": cases, "k": k}, truth_of(baseline, baseline - np.resize([0.5, 0, 0, 0, 0], cases), 0.6, 0.3)


def others_at_margin(primary):
    for (cases, k), level in itertools.product([(1, 30), (3, 10), (3, 40), (10, 10), (30, 2)], (0.3, 0.6, 0.95)):
        ones, cost = np.ones(cases), truth_of([0] * cases, [0] * cases, 0.6, 0.3).cost
        if primary == "score":
            truth = Truth(level * ones, level * ones - 0.1, all_or_nothing=0.5, cost=cost)
        else:
            truth = Truth(ones, 1.1 * ones, (level, level), cost=cost)
        yield {"cases": cases, "k": k, "primary": primary}, truth


def no_saving():
    sizes = [(1, 30), (3, 10), (3, 40), (10, 10), (30, 2)]
    for (cases, k), sigma in itertools.product(sizes, [(0.3, 0.3), (1, 1), (0.3, 1), (1, 0.3)]):
        ones = np.ones(cases)
        yield {"cases": cases, "k": k, "margin": 0.3}, Truth(0.8 * ones, 0.95 * ones, cost=Truth(ones, ones, sigma))


def passes_at_their_margin():
    for (cases, k), rate in itertools.product([(1, 100), (3, 50), (10, 25), (40, 6)], (0.55, 0.95, 1)):
        ones = np.ones(cases)
        passed = Truth(rate * ones, rate * ones - 0.1)
        yield {"cases": cases, "k": k, "primary": "cost_usd"}, Truth(ones, 0.5 * ones, passed=passed)


def whole_loop(runs):
    """KEEP at the margin, following `next_round` and judged by `analyze`, with trials running past the stop."""
    random = np.random.default_rng(4)
    for stop, candidates, k in (("fixed", 1, 12), ("early", 1, 12), ("early", 2, 12)):
        design = design_for(5, candidates, k=k, stop=stop, goal="cheaper", margin=0.2)
        means = [np.linspace(0.4, 0.9, 5)] + [np.linspace(0.2, 0.7, 5)] * candidates
        beside = {"cost_usd": [1] + [0.4] * candidates}
        frames = (run_experiment(design, means, random, sigma=0.5, ahead=8, beside=beside) for _ in range(runs))
        found = [analyze(design, trials).comparisons for trials in frames]
        rate = np.mean([any(one.verdict in ("no_worse", "better") for one in each) for each in found])
        print(f"| whole loop, {stop}, {candidates + 1} arms, {runs} runs | 1 | {rate:.1%} | |", flush=True)


def cheaper_errors(runs=RUNS):
    grids = {
        "pass rate at the margin": rates_at_margin,
        "score at the margin": partial(others_at_margin, "score"),
        "time at the margin": partial(others_at_margin, "seconds"),
        "cost primary, pass rate at `pass_margin`": passes_at_their_margin,
        "no saving": no_saving,
    }
    print("| simulated | cells | false: mean | most |\n| --- | --- | --- | --- |")
    worst = 0
    for (title, grid), stop in itertools.product(grids.items(), ("fixed", "early")):
        rates = []
        for seed, (settings, truth) in enumerate(grid()):
            endings = simulate(design_for(**settings, goal="cheaper", stop=stop), truth, runs, seed=seed)
            on_primary = title.endswith("at the margin")
            rates.append(sum((end.no_worse if on_primary else end.kept).sum() for end in endings) / runs)
        print(f"| {title}, {stop} | {len(rates)} | {np.mean(rates):.1%} | {max(rates):.1%} |", flush=True)
        worst = max(worst, *rates)
    whole_loop(runs // 10)
    return bool(worst > 0.05 + 3 * np.sqrt(0.05 * 0.95 / runs))
