"""What a design can detect, found by simulating the real decision rule.

An `effect` is an improvement: in points for a rate or a share (0.1 is 10 points), and otherwise relative (0.1 is 10%).
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from scorers.design import Design
from scorers.metrics import JUDGE
from scorers.stats.cells import Floats, last_true
from scorers.stats.shares import EVEN
from scorers.stats.simulation import Truth, simulate

LIKELY = 0.8
MOST_K = 10_000
RUNS, SEARCH_RUNS = 2000, 600
# A design with more trials an arm than these two make together is simulated as one of this shape, in larger steps.
MOST_COLUMNS, MOST_ROUNDS = 10, 50


@dataclass(frozen=True)
class Assumptions:
    means: Sequence[float] = (0.5,)  # the baseline's true mean on each case, or on a sample of like cases
    sigma: float = 0.5  # for a metric that is not absolute: the standard deviation of its logarithm within a case
    all_or_nothing: float = 0.5  # for `score`: its variance within a case, over that of a yes or no with the same mean


USUAL = Assumptions()


@dataclass(frozen=True)
class Power:
    effect: float
    k: int
    better: float  # the chance of that verdict, for each candidate
    equivalent: float
    trials: float  # expected, in all arms together


def power(design: Design, effect: float, assumed: Assumptions = USUAL, runs: int = RUNS) -> Power:
    """The outlook if every candidate has this effect, which is cut down to `headroom`."""
    effect = min(effect, headroom(design, assumed))
    measured = len(design.cases_with(design.primary))
    cases, rounds = measured, design.k
    if cases * rounds > MOST_COLUMNS * MOST_ROUNDS:
        cases, rounds = min(cases, MOST_COLUMNS), min(rounds, MOST_ROUNDS)
    per_round = measured * design.k / (cases * rounds)
    baseline = np.quantile(_means(design, assumed), (np.arange(cases) + 0.5) / cases, method="inverted_cdf")
    truth = Truth(baseline, _improved(design, baseline, effect), (assumed.sigma, assumed.sigma), assumed.all_or_nothing)
    sign = design.metric.sign
    better, equivalent, ended = 0, 0, np.zeros(rounds + 1)
    for ending in simulate(replace(design, k=rounds), truth, runs, per_round=per_round):
        better += int((ending.different & (sign * ending.pair.effect > 0)).sum())
        equivalent += int(ending.within_margin.sum())
        ended[ending.rounds] += len(ending.different) / runs
    done, candidates = np.cumsum(ended)[:-1], len(design.candidates)
    rounds_run = candidates * (1 - done).sum() + (1 - done**candidates).sum()  # the baseline runs until the last ends
    trials = rounds_run * cases * per_round * (len(design.cases) / measured)  # every case is run, measured or not
    return Power(effect, design.k, better / runs, equivalent / runs, float(trials))


def detectable(design: Design, assumed: Assumptions = USUAL) -> Power | None:
    """The smallest effect, in whole percent, that is likely to be found; None if not even the largest is."""
    most = math.floor(100 * headroom(design, assumed) + 1e-9)
    guess = 100 * _effect_for_one_trial(design, assumed) / math.sqrt(len(design.cases_with(design.primary)) * design.k)
    return _least(design, lambda percent, runs: power(design, percent / 100, assumed, runs), guess, most, growth=1)


def needed(design: Design, effect: float, assumed: Assumptions = USUAL) -> Power | None:
    """About the least k that is likely to find the effect; None past `MOST_K`, or if there is no room for it."""
    if effect > headroom(design, assumed) + 1e-9:
        return None
    guess = (_effect_for_one_trial(design, assumed) / effect) ** 2 / len(design.cases_with(design.primary))
    return _least(design, lambda k, runs: power(replace(design, k=k), effect, assumed, runs), guess, MOST_K, growth=2)


def headroom(design: Design, assumed: Assumptions) -> float:
    """The largest improvement worth asking about."""
    if design.metric.is_absolute:
        return 1 - float(_means(design, assumed).mean())
    return 0.99 if design.metric.lower_is_better else 10.0


def _means(design: Design, assumed: Assumptions) -> Floats:
    return np.asarray([EVEN] if design.metric == JUDGE else assumed.means, float)


def _improved(design: Design, baseline: Floats, effect: float) -> Floats:
    """A rate or a share rises alike on every case, as far as each has room."""
    if design.metric.is_absolute:
        rise = last_true(lambda rise: np.asarray(np.minimum(rise, 1 - baseline).mean() <= effect), 0, 1)
        return np.minimum(baseline + rise, 1)
    return baseline * (1 - effect if design.metric.lower_is_better else 1 + effect)


def _effect_for_one_trial(design: Design, assumed: Assumptions) -> float:
    """The textbook formula, as the start of a search."""
    means = _means(design, assumed)
    variance = (
        max(float(np.mean(means * (1 - means))), 0.05) if design.metric.is_absolute else math.expm1(assumed.sigma**2)
    )
    if design.metric.kind == "share":
        variance *= 0.5 if design.metric == JUDGE else assumed.all_or_nothing  # the judge's baseline has no noise
    for_looks = 1.25 if design.stop == "early" else 1
    return float(for_looks * (ndtri(LIKELY) - ndtri(design.alpha / 2)) * math.sqrt(2 * max(variance, 1e-6)))


def _least(design: Design, outlook: Callable[[int, int], Power], guess: float, most: int, growth: int) -> Power | None:
    """Search whole numbers up to `most`, whose `growth`-th root is about proportional to the test statistic."""
    critical = -ndtri(design.alpha / 2)
    at = min(max(1, math.ceil(guess)), most)
    for _ in range(3):
        chance = min(max(outlook(at, SEARCH_RUNS).better, 0.2), 0.99)
        factor = ((critical + ndtri(LIKELY)) / (critical + ndtri(chance))) ** growth
        tried, at = at, min(max(1, round(at * factor)), most)
        if abs(at - tried) <= tried * 0.03:
            break
    step = 0.03
    while (found := outlook(at, RUNS)).better < LIKELY:
        if at >= most:
            return None
        at, step = min(max(at + 1, round(at * (1 + growth * step))), most), 2 * step
    return found
