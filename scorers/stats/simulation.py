"""Many simulated experiments at once, each stopped and judged by the real decision rule."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from scorers.design import Design
from scorers.stats.cells import Cells, Flags, Floats, Pair
from scorers.stats.stopping import Level, standing


@dataclass(frozen=True)
class Truth:
    """Each case's true mean in the two arms. A rate's trials are coin flips; any other metric's are lognormal."""

    baseline: Floats
    candidate: Floats
    sigma: tuple[float, float] = (0.5, 0.5)  # of the logarithm, in each arm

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


def simulate(
    design: Design, truth: Truth, runs: int, seed: int | Sequence[int] = 0, per_round: float = 1
) -> Iterator[Ending]:
    """With `per_round` above 1, each round of each case stands for that many, so that a huge design costs little."""
    random = np.random.default_rng(seed)
    means = np.stack([truth.baseline, truth.candidate]).astype(float)[:, None]
    sums = np.zeros((2, 2, runs, means.shape[-1]))  # of values and of their squares, by arm, run and case
    looks = design.k if design.stop == "early" else 1
    rounds_a_look, done = design.k // looks, 0
    for rounds in range(rounds_a_look, design.k + 1, rounds_a_look):
        count = round(rounds * per_round)
        if design.metric.is_rate:
            sums += _passes(means, count - done, sums.shape[1:], random)
        else:
            sums += _lognormal_sums(means, truth.sigma, count - done, rounds_a_look, sums.shape[1:], random)
        done, pair, level = count, _pair(sums, count), Level(design.alpha, looks, rounds / design.k)
        now = standing(design, pair, level)
        ended = now.settled | (rounds == design.k)
        if ended.any():
            yield Ending(rounds, pair[ended], level, now.different[ended], now.within_margin[ended])
            sums = sums[:, :, ~ended]
        if ended.all():
            return


def _passes(rates: Floats, count: int, shape: tuple[int, ...], random: np.random.Generator) -> Floats:
    return np.asarray(random.random(shape) < rates if count == 1 else random.binomial(count, rates, shape), float)


def _lognormal_sums(
    means: Floats, sigma: Sequence[float], count: int, draws: int, shape: tuple[int, ...], random: np.random.Generator
) -> Floats:
    """The sums of `count` values and of their squares. Fewer `draws` are scaled to the same mean and variance."""
    spread = np.array(sigma)[:, None, None]
    values = means * np.exp(spread * random.standard_normal((draws, *shape)) - spread**2 / 2)
    sums = np.stack([values.sum(0), (values * values).sum(0)])
    if count == draws:
        return sums
    expected = np.stack([means, means**2 * np.exp(spread**2)])
    return np.asarray(count * expected + (sums - draws * expected) * math.sqrt(count / draws))


def _pair(sums: Floats, count: int) -> Pair:
    mean = sums[0] / count
    variance = np.maximum(sums[1] - sums[0] * mean, 0) / (count - 1 or math.inf)
    n = np.full(mean.shape[1:], float(count))
    return Pair(Cells(n, mean[0], variance[0]), Cells(n, mean[1], variance[1]))
