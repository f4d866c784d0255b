"""Many simulated experiments at once, each stopped and judged by the real decision rule."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from scorers.design import Design
from scorers.metrics import COST, JUDGE, PASSED, Metric
from scorers.stats.cells import Cells, Flags, Floats, Pair
from scorers.stats.means import ROUNDING
from scorers.stats.shares import against_even
from scorers.stats.stopping import Level, standing


@dataclass(frozen=True)
class Truth:
    """Each case's true mean in the two arms.

    A rate's trials are coin flips, and so are the judge's pairs. A share's are coin flips or else its mean. Any other
    metric's are lognormal.
    """

    baseline: Floats
    candidate: Floats
    sigma: tuple[float, float] = (0.5, 0.5)  # of the logarithm, in each arm
    all_or_nothing: float = 1.0  # the part of a share's trials that are coin flips
    # In place of all that: values by round, arm, run and case, given that shape.
    draw: Callable[[np.random.Generator, tuple[int, ...]], Floats] | None = None
    # Beside the primary metric, and drawn independently of it.
    cost: "Truth | None" = None
    passed: "Truth | None" = None

    @property
    def effect(self) -> float:
        return float(np.mean(self.candidate - self.baseline))


@dataclass(frozen=True)
class Ending:
    """The experiments that ended after the same round, as they stood then."""

    rounds: int
    pair: Pair
    level: Level
    different: Flags
    within_margin: Flags
    no_worse: Flags
    kept: Flags


def simulate(
    design: Design, truth: Truth, runs: int, seed: int | Sequence[int] = 0, per_round: float = 1
) -> Iterator[Ending]:
    """With `per_round` above 1, each round of each case stands for that many, so that a huge design costs little."""
    random = np.random.default_rng(seed)
    beside = {COST: truth.cost, PASSED: truth.passed}
    truths = {metric: other for metric, other in beside.items() if other} | {design.metric: truth}
    # Of values and of their squares, by arm, run and case.
    sums = {metric: np.zeros((2, 2, runs, len(truth.baseline))) for metric in truths}
    looks = design.k if design.stop == "early" else 1
    rounds_a_look, done = design.k // looks, 0
    for rounds in range(rounds_a_look, design.k + 1, rounds_a_look):
        count = round(rounds * per_round)
        for metric, so_far in sums.items():
            so_far += _drawn(metric, truths[metric], count - done, rounds_a_look, so_far.shape[1:], random)
        done, level = count, Level(design.alpha, looks, rounds / design.k, design.seeks_saving)
        seen = {metric: (_pair(so_far, count), level) for metric, so_far in sums.items()}
        pair = seen[design.metric][0]
        pair = against_even(pair.candidate) if design.metric == JUDGE else pair
        cost = seen.get(COST) if design.seeks_saving or truth.cost else None
        now = standing(design, pair, level, cost, seen.get(PASSED) if design.metric != PASSED else None)
        ended = now.settled | (rounds == design.k)
        if ended.any():
            found = now.primary.different, now.primary.within_margin, now.primary.no_worse, now.kept
            yield Ending(rounds, pair[ended], level, *(flags[ended] for flags in found))
            sums = {metric: so_far[:, :, ~ended] for metric, so_far in sums.items()}
        if ended.all():
            return


def _drawn(
    metric: Metric, truth: Truth, count: int, draws: int, shape: tuple[int, ...], random: np.random.Generator
) -> Floats:
    """The sums of `count` further values in each cell, and of their squares."""
    means = np.stack([truth.baseline, truth.candidate]).astype(float)[:, None]
    if truth.draw:
        return _sums(truth.draw(random, (count, *shape)))
    if metric.is_rate or metric == JUDGE:
        return _passes(means, count, shape, random)
    if metric.is_absolute:
        return _share_sums(means, truth.all_or_nothing, count, shape, random)
    return _lognormal_sums(means, truth.sigma, count, draws, shape, random)


def _passes(rates: Floats, count: int, shape: tuple[int, ...], random: np.random.Generator) -> Floats:
    return np.asarray(random.random(shape) < rates if count == 1 else random.binomial(count, rates, shape), float)


def _share_sums(
    means: Floats, all_or_nothing: float, count: int, shape: tuple[int, ...], random: np.random.Generator
) -> Floats:
    flips = random.binomial(count, all_or_nothing, shape)
    return np.asarray(random.binomial(flips, means) + (count - flips) * np.stack([means, means**2]))


def _sums(values: Floats) -> Floats:
    return np.stack([values.sum(0), (values * values).sum(0)])


def _lognormal_sums(
    means: Floats, sigma: Sequence[float], count: int, draws: int, shape: tuple[int, ...], random: np.random.Generator
) -> Floats:
    """The sums of `count` values and of their squares. Fewer `draws` are scaled to the same mean and variance."""
    spread = np.array(sigma)[:, None, None]
    values = means * np.exp(spread * random.standard_normal((draws, *shape)) - spread**2 / 2)
    sums = _sums(values)
    if count == draws:
        return sums
    expected = np.stack([means, means**2 * np.exp(spread**2)])
    return np.asarray(count * expected + (sums - draws * expected) * math.sqrt(count / draws))


def _pair(sums: Floats, count: int) -> Pair:
    mean = sums[0] / count
    squares = sums[1] - sums[0] * mean
    variance = np.where(squares > ROUNDING * sums[1], squares, 0) / (count - 1 or math.inf)
    n = np.full(mean.shape[1:], float(count))
    return Pair(Cells(n, mean[0], variance[0]), Cells(n, mean[1], variance[1]))
