"""What reusing a baseline saves over five versions of a skill, how often it errs, and what drift does. All simulated.

Each function named `reuse_…` prints a table, and tells whether a target was missed.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np
from scipy import stats

from scorers.drift import watched
from scorers.effects import interval
from scorers.metrics import COST
from scorers.reuse import first_look, fresh_due, fresh_share
from scorers.stats.cells import Pair
from scorers.stats.simulation import Truth
from tests.benchmarks.error_rates import MOST_FALSE, wrong
from tests.benchmarks.streams import Stream, compare
from tests.benchmarks.trials_to_verdict import HELD_OUT, TUNED, at_equal_power, leverlab
from tests.scorers.experiments import design_for

# A cost with little spread is the hardest, as its interval gets the least allowance for skew.
VERSIONS, LEAST_GAIN, SIGMA = 5, 1.5, 0.2
SIZES = [(1, 30), (3, 10), (3, 40), (10, 4), (10, 20), (30, 2), (30, 10), (100, 5)]  # (cases, k)
# The primary metric, and the baseline's means, repeated over the cases.
BASELINES = [
    ("passed", [0.4, 0.5]),
    ("passed", [0.05]),
    ("passed", [0.85]),
    ("passed", [0.4, 0, 0.8]),
    ("cost_usd", [1, 3]),
]


@dataclass
class Outcome:
    """Of one version, by simulated chain."""

    signs: np.ndarray
    equivalent: np.ndarray
    paid: np.ndarray
    dropped: np.ndarray


def reusing(design):
    return replace(design, reuses=True)


def chain(versions, runs, seed):
    """Each version is a design, and the true means of its baseline and candidate. It reuses the one before."""
    random, cases = np.random.default_rng(seed), len(versions[0][1])

    def draw(metric, means, count):
        means, shape = np.asarray(means, float)[:, None], (runs, cases, count)
        rate = metric.is_rate
        return Stream(random.random(shape) < means if rate else means * random.lognormal(-(SIGMA**2) / 2, SIGMA, shape))

    old, pools = np.zeros((runs, cases), int), {}
    for design, baseline, candidate in versions:
        design = reusing(design) if pools else design
        # Beside a pass rate, a cost is drawn too, for its false alarms.
        means = {COST: np.ones(cases), design.metric: baseline}
        fresh = {metric: draw(metric, means[metric], design.k) for metric in means}
        own = draw(design.metric, candidate, design.k)
        old = np.minimum(old, design.k - fresh_share(design, design.k)) if design.stop == "early" else old
        pools = {metric: pools.get(metric, fresh[metric]).after(old, fresh[metric]) for metric in means}
        first = first_look(design) if old.any() else 1
        signs, equivalent, rounds = compare(design, pools[design.metric], own, partial(with_fresh, design, old), first)
        due, dropped = fresh_due(design, old, rounds[:, None]), np.zeros(runs, bool)
        for metric in means if old.any() else ():
            dropped |= disagree(
                metric, watched(design)[metric], Pair(pools[metric].first(old), fresh[metric].first(due))
            )
        if dropped.any():
            arms = (Stream(arm.values[dropped]) for arm in (fresh[design.metric], own))
            signs[dropped], equivalent[dropped], rounds[dropped] = compare(design, *arms, first_look=rounds[dropped])
            old = old * ~dropped[:, None]
            pools = {metric: pools[metric].after(old, fresh[metric]) for metric in means}
            due = fresh_due(design, old, rounds[:, None])
        old = old + due
        yield Outcome(signs, equivalent, due.sum(-1) + cases * rounds, dropped)


def with_fresh(design, old, rounds):
    return old + fresh_due(design, old, rounds)


def disagree(metric, level, pair):
    shared, found = (pair.baseline.n > 0) & (pair.candidate.n > 0), np.zeros(len(pair.effect), bool)
    for cases in filter(np.any, np.unique(shared, axis=0)):
        chosen = (shared == cases).all(-1)
        low, high = interval(metric, pair[chosen][:, cases], level)
        found[chosen] = (low > 0) | (high < 0)
    return found


def five_versions(arms, stop, runs, first_k, k):
    """The chance of `better` in the versions that reuse, and the paid trials of all."""
    design = design_for(len(arms[0]), k=k, stop=stop)
    first, *later = chain(
        [(design_for(len(arms[0]), k=first_k, stop=stop), *arms)] + [(design, *arms)] * (VERSIONS - 1), runs, k
    )
    return np.mean([each.signs > 0 for each in later]), sum(each.paid.mean() for each in (first, *later))


def reuse_trials(runs=1000):
    """The first version's k is rounded up to 80% power, and the k of the rest is found for 80% between them."""
    print(
        "| design | five runs: fixed | early | reuse: fixed | early | gain: fixed | early | at one k: fixed | early |"
    )
    print("| --- " * 9 + "|")
    for title, designs in (("tuned", TUNED), ("held out", HELD_OUT)):
        ratios = []
        for name, arms in designs.items():
            figures = []
            for stop in ("fixed", "early"):
                alone = partial(leverlab, Truth(*np.array(arms, float)), stop, 4 * runs)
                k, apart = at_equal_power(alone)
                chained = partial(five_versions, arms, stop, runs, k := math.ceil(k))
                together = at_equal_power(chained)[1]
                same_k = VERSIONS * alone(k)[1] / chained(k)[1]
                figures.append((VERSIONS * apart, together, VERSIONS * apart / together, same_k))
            counts, gains = np.split(np.transpose(figures).ravel(), 2)
            ratios.append(gains)
            print(f"| {name} | " + " | ".join([*(f"{n:.0f}" for n in counts), *(f"{x:.2f}" for x in gains)]), "|")
        means = stats.gmean(ratios)
        print(
            f"| **geometric mean, {title}** | | | | | {' | '.join(f'**{mean:.2f}**' for mean in means)} |", flush=True
        )
    return bool(min(means[:2]) < LEAST_GAIN)


def shifted(design, means, gain):
    return np.add(means, gain) if design.metric.is_absolute else np.multiply(means, 1 + gain)


def is_false(design, gain, outcome):
    return wrong(gain, gain, design.margin, outcome.signs > 0, outcome.signs < 0, outcome.equivalent)


def false_verdicts(primary, means, cases, k, stops, earlier, gain, runs):
    """In the worse of the second and third versions. A first version with a gain stops when its baseline does badly."""
    designs = [design_for(cases, k=k, stop=stop, primary=primary) for stop in stops]
    means = np.resize(means, cases)
    steps = [(designs[0], earlier), (designs[1], gain), (designs[1], gain)]
    _, *later = chain([(design, means, shifted(design, means, by)) for design, by in steps], runs, [cases, k, runs])
    return [is_false(designs[1], gain, outcome).mean() for outcome in later]


def reuse_errors(runs=1000):
    print("| earlier, then reusing | cells | false verdicts: mean | most |\n" + "| --- " * 4 + "|")
    high, error = [], math.sqrt(MOST_FALSE * (1 - MOST_FALSE) / runs)
    for stops in [("fixed", "fixed"), ("early", "fixed"), ("early", "early")]:
        earlier = (0,) if stops[0] == "fixed" else (0, 0.13)
        cells = [(*base, *size, stops, *gains) for base, size, *gains in product(BASELINES, SIZES, earlier, (0, 0.1))]
        rates = np.array([false_verdicts(*cell, runs) for cell in cells])
        print(f"| {', '.join(stops)} | {rates.size} | {rates.mean():.1%} | {rates.max():.1%} |", flush=True)
        high += [cell for cell, rate in zip(cells, rates.max(1), strict=True) if rate > MOST_FALSE]
    # The highest of so many cells are high by chance, so they are measured again.
    again = {str(cell): max(false_verdicts(*cell, 9 * runs)) for cell in high}
    for cell, rate in sorted(again.items(), key=lambda item: -item[1]):
        print(f"{rate:.1%} in {9 * runs} chains: {cell}")
    return any(rate > MOST_FALSE + error for rate in again.values())


def reuse_drift(runs=4000):
    """The second version does nothing, and the service has moved both of its arms by some points since the first."""
    print("| cases, k | stop | drift | detected | false verdicts | without reuse |\n" + "| --- " * 6 + "|")
    for (cases, k), stop, by in product([(3, 10), (10, 10), (10, 40)], ("fixed", "early"), (-0.1, 0, 0.1, 0.25)):
        design, means = design_for(cases, k=k, stop=stop), np.linspace(0.3, 0.7, cases)
        second = design, means + by, means + by
        (first, later), (alone,) = chain([(design, means, means), second], runs, k), chain([second], runs, k)
        figures = later.dropped.mean(), *(is_false(design, 0, outcome).mean() for outcome in (later, alone))
        print(f"| {cases}, {k} | {stop} | {100 * by:+.0f} | {' | '.join(f'{share:.1%}' for share in figures)} |")
        if not by and (lucky := first.signs > 0).any():
            print(f"(after a false `better`, {lucky.sum()} chains: {(later.signs[lucky] > 0).mean():.0%} repeat it)")
    return False
