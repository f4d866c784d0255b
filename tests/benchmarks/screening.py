"""A screening's false verdicts, and its trials for 80% power against leaving one part out at a time. All simulated.

Each function named `screening_…` prints a table, and tells whether a target was missed.
"""

import math
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
from scipy import stats
from scipy.special import expit, logit

from scorers import analyze
from scorers.power import Assumptions, detectable
from scorers.screening.contrasts import Mirrored, adjusted
from scorers.stats.stopping import Level, standing
from tests.benchmarks.error_rates import MOST_FALSE, wrong
from tests.benchmarks.graded import NUMBER
from tests.benchmarks.streams import Stream, compare
from tests.benchmarks.trials_to_verdict import at_equal_power
from tests.scorers.screenings import run_screening, screening

LEAST_GAIN, PARTS = 4.0, 8
SPREAD = np.linspace(0.25, 0.75, 10)
# Each case's pass rate with every part half on; the active parts' effects; and whether those are points or log odds.
TUNED = {
    "2 parts, ±15": (SPREAD, [0.15, -0.15], False),
    "3 parts, 4 saturated cases": ([0, 0, 1, 1, 0.3, 0.4, 0.5, 0.5, 0.6, 0.7], [1, 1, -1], True),
}
# Written down before any was simulated.
HELD_OUT = {
    "1 part, +10": (SPREAD, [0.1], False),
    "1 part, +30": (SPREAD, [0.3], False),
    "2 parts, +25 and −20": (np.linspace(0.3, 0.7, 10), [0.25, -0.2], False),
    "4 parts, 10 to 15": (np.linspace(0.3, 0.7, 10), [0.15, 0.12, -0.1, -0.12], False),
    "6 parts, ±12": (np.linspace(0.4, 0.6, 10), [0.12, -0.12] * 3, False),
    "hard cases, 2 parts": (np.linspace(0.05, 0.35, 10), [0.9, -0.7], True),
    "easy cases, 3 parts help": (np.linspace(0.6, 0.92, 10), [0.8, 0.7, 0.6], True),
    "6 saturated cases, 2 parts": ([0, 0, 0, 1, 1, 1, 0.25, 0.4, 0.6, 0.8], [1.2, -1], True),
}

# Worlds give a shift from -1 to 1 for signs by case, round and part. Only the first three parts have any effect.
WORLDS = {
    "nothing": lambda x, side: 0 * x[..., 0],
    "one part": lambda x, side: x[..., 0],
    "two oppose": lambda x, side: (x[..., 0] - x[..., 1]) / 2,
    "cases disagree": lambda x, side: side * x[..., 0],
    "one case responds": lambda x, side: np.where(np.arange(len(x))[:, None] == 0, x[..., 0], -1),
    "two-way": lambda x, side: x[..., 0] * x[..., 1],
    "two repeat each other": lambda x, side: x[..., :2].max(-1),
    "three repeat each other": lambda x, side: x[..., :3].max(-1),
    "two of three": lambda x, side: np.sign(x[..., :3].sum(-1)),
    "three-way": lambda x, side: x[..., :3].prod(-1),
    "one part, and three-way": lambda x, side: (x[..., 0] + x[..., :3].prod(-1)) / 2,
    "three-way, by case": lambda x, side: side * x[..., :3].prod(-1),
}
# The primary metric, each case's middle, and how far a shift of 1 moves it; for a cost, also sigma.
SCALES = {
    "rates": [("passed", [0.5], 0.25), ("passed", [0.5], 0.05), ("passed", [0.5], 0.5)],
    "rates near 0 or 1": [("passed", [0.05], 0.05), ("passed", [0.95, 0.98], 0.02)],
    "score": [("score", [0.4, 0.7], 0.25)],
    "costs": [
        ("cost_usd", [1, 10, 0.3], 0.4, 1.0),
        ("cost_usd", [1, 2], 0.4, 0.1),
        ("cost_usd", [1.05], 0.05 / 1.05, 0.5),
    ],
    "number": [(NUMBER.name, [50, 70], 0.2, 0.1)],
}
# (parts, cases, k)
SIZES = [
    (2, 1, 10),
    (2, 5, 20),
    (3, 11, 1),
    (4, 6, 2),
    (4, 1, 12),
    (5, 3, 5),
    (5, 10, 30),
    (8, 1, 16),
    (8, 1, 40),
    (8, 20, 1),
]
SIZES += [(8, 10, 3), (8, 10, 20), (12, 4, 7), (16, 3, 25), (30, 1, 60), (30, 30, 2), (30, 6, 12), (30, 30, 20)]
# (world, primary, parts, cases, k, stop)
LOOPS = [
    ("nothing", "passed", 8, 10, 8, "fixed"),
    ("cases disagree", "passed", 5, 20, 2, "fixed"),
    ("three repeat each other", "passed", 6, 4, 14, "early"),
    ("two oppose", "cost_usd", 4, 3, 12, "early"),
    ("three-way, by case", "cost_usd", 8, 12, 4, "fixed"),
]


def draw(design, means, runs, random, sigma=0.5):
    """`means` gives the true ones for signs by case, round and part."""
    true = np.stack([means(design.screening.subsets), means(-design.screening.subsets)])[:, None]
    shape = 2, runs, *true.shape[2:]
    if design.metric.is_absolute:
        graders = 1 if design.metric.is_rate else 5
        return random.binomial(graders, true, shape) / graders
    return true * random.lognormal(-(sigma**2) / 2, sigma, shape)


def play(design, values):
    """By experiment and part, the sign of any difference found and `equivalent`; and each experiment's rounds."""
    runs, running = values.shape[1], np.arange(values.shape[1])
    signs, equivalent = np.zeros((runs, len(design.parts))), np.zeros((runs, len(design.parts)), bool)
    rounds = np.full(runs, design.k)
    for look in range(1 if design.stop == "early" else design.k, design.k + 1):
        mirrored = Mirrored(design.screening.subsets[:, :look], values[:, running, :, :look])
        if len(running) and mirrored.separable:
            pairs = adjusted(design.metric, mirrored)
            now = standing(design, pairs, Level.of(design, mirrored.plain[0, 0]))
            signs[running], equivalent[running] = (
                now.primary.different * np.sign(pairs.effect),
                now.primary.within_margin,
            )
            rounds[running], running = look, running[~now.settled.all(-1)]
    return signs, equivalent, rounds


def played(design, means, runs, sigma=0.5, seeds=4):
    """That many schedules share out the experiments."""
    random = np.random.default_rng([design.k, len(design.parts), len(design.cases)])
    designs = (replace(design, seed=seed) for seed in range(seeds))
    outcomes = [play(each, draw(each, means, runs // seeds, random, sigma)) for each in designs]
    return map(np.concatenate, zip(*outcomes, strict=True))


def true_effects(design, means):
    """Each part's effect, and its mean when off, over every setting of the first three."""
    signs = np.ones((len(design.cases), 8, len(design.parts)))
    signs[..., :3] = np.array(list(product((1, -1), repeat=3)))[:, : len(design.parts)]
    values = means(signs).mean(0)
    effects = np.where(np.arange(len(design.parts)) < 3, 2 * values @ signs[0] / 8, 0)
    return effects, values.mean() - effects / 2


def false_verdicts(world, scale, parts, cases, k, stop, runs, seeds):
    """The share of screenings with a false verdict on any part."""
    primary, middles, reach, *sigma = scale
    design = screening(parts, cases, k=k, stop=stop, primary=primary)
    middle, side = np.resize(middles, cases)[:, None], np.resize([1, -1], cases)[:, None]

    def means(signs):
        return middle + reach * WORLDS[world](signs, side) * (1 if design.metric.is_absolute else middle)

    effects, off = true_effects(design, means)
    signs, equivalent, _ = played(design, means, runs, *sigma, seeds=seeds)
    shares = effects if design.metric.is_absolute else effects / off
    return wrong(effects, shares, design.margin, signs > 0, signs < 0, equivalent).any(-1).mean()


def screening_errors(runs=400):
    """Early stopping takes longer to simulate, so it gets every fifth cell and half as many experiments."""
    print("| simulated | cells | false verdicts: mean | most |\n" + "| --- " * 4 + "|")
    high = []
    for stop, (family, scales) in product(("fixed", "early"), SCALES.items()):
        cells = [(world, scale, *size, stop) for scale, size, world in product(scales, SIZES, WORLDS)]
        cells, count = (cells, runs) if stop == "fixed" else (cells[::5], runs // 2)
        rates = [false_verdicts(*cell, count, 10) for cell in cells]
        print(f"| {family}, {stop} | {len(cells)} | {np.mean(rates):.1%} | {max(rates):.1%} |", flush=True)
        high += [cell for cell, rate in zip(cells, rates, strict=True) if rate > MOST_FALSE + _error(count)]
    # The highest of so many cells are high by chance, so they are measured again.
    again = {str(cell): false_verdicts(*cell, 8 * runs, 400) for cell in high}
    for cell, rate in sorted(again.items(), key=lambda item: -item[1]):
        print(f"{rate:.1%} in {8 * runs} experiments: {cell}")
    return any(rate > MOST_FALSE + 3 * _error(8 * runs) for rate in again.values())


def screening_loops(runs=400):
    """Through `next_round` and `analyze`, with trials lost at random and a budget that ends within a round."""
    worst = 0
    for world, primary, parts, cases, k, stop in LOOPS:
        false, random = 0, np.random.default_rng([parts, cases, k])
        for seed in range(runs // 2):
            design = screening(parts, cases, k=k, stop=stop, primary=primary, seed=seed)
            means = partial(_around_half, world)
            budget = random.integers(cases * k, 3 * cases * k)
            found = analyze(design, run_screening(design, means, random, lost=0.15, budget=budget)).parts
            verdicts, (effects, off) = np.array([part.verdict for part in found]), true_effects(design, means)
            shares, sign = effects if design.metric.is_absolute else effects / off, design.metric.sign
            claims = (verdicts == name for name in ("better", "worse", "equivalent"))
            false += wrong(sign * effects, shares, design.margin, *claims).any()
        worst = max(worst, rate := false / (runs // 2))
        print(f"{world}, {primary}, {parts} parts, {cases} cases, k={k}, {stop}: {rate:.1%} false", flush=True)
    return bool(worst > MOST_FALSE + 3 * _error(runs // 2))


def _around_half(world, signs):
    return 0.5 + 0.3 * WORLDS[world](signs, np.resize([1, -1], len(signs))[:, None])


def _error(runs):
    return math.sqrt(MOST_FALSE * (1 - MOST_FALSE) / runs)


def pass_rates(middles, effects, in_odds, signs):
    middle, shift = np.array(middles, float)[:, None], signs[..., : len(effects)] @ effects / 2
    return expit(logit(middle) + shift) if in_odds else middle + shift


def screened(world, stop, runs, k):
    """The share of the active parts that are found, and the expected trials."""
    middles, effects, _ = world
    signs, _, rounds = played(screening(PARTS, len(middles), k=k, stop=stop), partial(pass_rates, *world), runs)
    return (signs[:, : len(effects)] == np.sign(effects)).mean(), 2 * len(middles) * rounds.mean()


def left_out(world, stop, runs, k, baseline_times=1):
    """The same for the whole as baseline and a candidate without each part, which stops as soon as it is settled."""
    middles, effects, _ = world
    design = screening(PARTS, len(middles), k=k, stop=stop).screening.as_candidates
    whole, *others = pass_rates(*world, np.vstack([np.ones(PARTS), 1 - 2 * np.eye(PARTS)])).T
    shared = np.random.default_rng(k).random((runs, len(middles), baseline_times * k)) < whole[:, None]
    found, rounds = [], []
    for part, rates in enumerate(others):
        own = np.random.default_rng([k, part, 1]).random((runs, len(middles), k)) < rates[:, None]
        signs, _, ended = compare(design, Stream(shared), Stream(own), lambda rounds: baseline_times * rounds)
        found.append(signs), rounds.append(ended)
    trials = len(middles) * (np.sum(rounds, 0) + baseline_times * np.max(rounds, 0)).mean()
    return (-np.sign(effects) == np.array(found[: len(effects)]).T).mean(), trials


def gains(world, runs):
    fixed, early, one_fixed, one_early = (
        at_equal_power(partial(method, world, stop, runs))[1]
        for method, stop in product((screened, left_out), ("fixed", "early"))
    )
    _, tripled = at_equal_power(partial(left_out, world, "fixed", runs, baseline_times=3))  # about the best share
    ratios = one_fixed / fixed, one_fixed / early, one_early / early, tripled / fixed
    return (one_fixed, one_early, fixed, early), ratios


def screening_trials(runs=1000):
    print("| design | one out: fixed | early | screening: fixed | early ", end="")
    print("| fixed over fixed | fixed over early | early over early | tripled baseline over fixed |")
    print("| --- " * 9 + "|")
    for title, worlds in (("tuned", TUNED), ("held out", HELD_OUT)):
        ratios = []
        for name, world in worlds.items():
            counts, gain = gains(world, runs)
            ratios.append(gain)
            print(f"| {name} | " + " | ".join([*(f"{n:.0f}" for n in counts), *(f"{x:.2f}" for x in gain)]), "|")
        means = stats.gmean(ratios)
        print(
            f"| **geometric mean, {title}** | | | | | {' | '.join(f'**{mean:.2f}**' for mean in means)} |", flush=True
        )
    return bool(means[0] < LEAST_GAIN)


def screening_plan(runs=2000):
    """The power that is stated, against that of whole screenings in which two parts have the stated effect."""
    gaps = []
    for (parts, cases, k), stop in product([(3, 3, 20), (8, 10, 5), (8, 10, 25), (30, 10, 12)], ("fixed", "early")):
        design = screening(parts, cases, k=k, stop=stop)
        stated = detectable(design, Assumptions([0.4]))
        world = [0.4 + stated.effect / 2] * cases, [stated.effect, -stated.effect], False
        signs, _, rounds = played(design, partial(pass_rates, *world), runs)
        found = (signs[:, :2] == [1, -1]).mean()
        gaps.append(abs(found - stated.better))
        print(
            f"{parts} parts, {cases} cases, k={k}, {stop}, effect {stated.effect}: stated {stated.better:.1%}, "
            f"got {found:.1%} in {rounds.mean() / k:.0%} of the trials"
        )
    return bool(max(gaps) > 0.1)
