"""The exact permutation test for values that never vary within an arm, where no variance can be estimated."""

import math
from functools import lru_cache

import numpy as np
from scipy.special import gammaln, ndtr

from scorers.stats.cells import Flags, Floats, Pair

GRID = 120  # the largest difference is cut into this many steps; the test is exact for the rounded statistic
MOST_EXACT_CASES = 200


def constant_p(pair: Pair, where: Flags) -> Floats:
    """The two-sided p of each experiment that `where` picks, and 0 for the others."""
    p = np.zeros(where.shape)
    for index in map(tuple, np.argwhere(where)):
        one = pair[index]
        cases = np.stack([one.differences, one.baseline.n, one.candidate.n], axis=-1)[one.differences != 0]
        p[index] = _shuffled_p(tuple(sorted(map(tuple, cases.tolist()))))
    return p


@lru_cache(maxsize=4096)
def _shuffled_p(cases: tuple[tuple[float, float, float], ...]) -> float:
    """Shuffle the arm labels within each (difference, baseline trials, candidate trials)."""
    if not cases:
        return 1.0
    difference, n0, n1 = np.array(cases).T
    if len(cases) > MOST_EXACT_CASES:
        spread = math.sqrt((difference**2 / (n0 + n1 - 1)).sum())
        return float(min(1, 2 * ndtr((np.abs(difference).mean() - abs(difference.sum())) / spread)))
    scaled = difference / np.abs(difference).max() * GRID
    chances, least, observed = np.ones(1), 0, 0
    for size, base, candidate in zip(scaled, n0, n1, strict=True):
        swapped = np.arange(min(base, candidate) + 1)
        log_ways = _log_choose(base, swapped) + _log_choose(candidate, swapped)
        odds = np.exp(log_ways - _log_choose(base + candidate, base))
        steps = np.rint(size * (1 - swapped / base - swapped / candidate)).astype(int)
        summed = np.zeros(len(chances) + np.ptp(steps))
        for step, chance in zip(steps - steps.min(), odds, strict=True):
            summed[step : step + len(chances)] += chance * chances
        chances, least, observed = summed, least + steps.min(), observed + steps[0]
    at = observed - least
    return float(min(1, 2 * min(chances[at:].sum(), chances[: at + 1].sum())))


def _log_choose(n: Floats, chosen: Floats) -> Floats:
    return np.asarray(gammaln(n + 1) - gammaln(chosen + 1) - gammaln(n - chosen + 1))
