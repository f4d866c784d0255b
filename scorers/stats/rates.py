"""The stratified Miettinen-Nurminen score test and interval for a difference in rates, with equal case weights."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from scorers.stats.cells import Floats, Pair, last_true
from scorers.stats.permutation import constant_p

# In steps of one trial's outcome. Without it, the test errs more than 5% of the time at some sizes.
CONTINUITY = 0.5


def score(pair: Pair, difference: ArrayLike, continuity: float = CONTINUITY) -> Floats:
    """By how many standard errors the effect lies above `difference`, were that the true one."""
    supposed = np.asarray(difference, float)
    n0, n1 = pair.baseline.n, pair.candidate.n
    rate0, rate1 = _likeliest_rates(pair, supposed[..., None])
    variance = (rate0 * (1 - rate0) / n0 + rate1 * (1 - rate1) / n1) * (n0 + n1) / (n0 + n1 - 1)
    error = np.sqrt(variance.sum(-1)) / pair.cases
    gap = pair.effect - supposed
    corrected = np.maximum(np.abs(gap) - continuity * pair.noise / 2, 0)
    return np.asarray(np.sign(gap) * corrected / np.maximum(error, 1e-12))


def p_value(pair: Pair, continuity: float = CONTINUITY, exact_below: ArrayLike = 1.0) -> Floats:
    """Constant outcomes must pass the exact test too; it is skipped where p is above `exact_below` already."""
    p = 2 * ndtr(-np.abs(score(pair, 0.0, continuity)))
    return np.asarray(np.maximum(p, constant_p(pair, pair.constant & (p < exact_below))))


def interval(pair: Pair, alpha: float, continuity: float = CONTINUITY) -> tuple[Floats, Floats]:
    critical = -ndtri(alpha / 2)
    ends = np.stack([np.full_like(pair.effect, -1), np.full_like(pair.effect, 1)])
    low, high = last_true(lambda supposed: np.abs(score(pair, supposed, continuity)) <= critical, pair.effect, ends)
    no_difference = p_value(pair, continuity, alpha) >= alpha
    return np.where(no_difference, np.minimum(low, 0), low), np.where(no_difference, np.maximum(high, 0), high)


def _likeliest_rates(pair: Pair, difference: Floats) -> tuple[Floats, Floats]:
    """The maximum-likelihood rates of each case, given their difference: the root of a cubic."""
    n0, n1, seen0, seen1 = pair.baseline.n, pair.candidate.n, pair.baseline.mean, pair.candidate.mean
    total = n0 + n1
    pooled = (n0 * seen0 + n1 * seen1) / total
    if not difference.any():
        return pooled, pooled
    share0 = n0 / total
    square = (1 + share0) * difference - 1 - pooled
    linear = (share0 * difference - 1 - 2 * share0 * seen0) * difference + pooled
    constant = share0 * seen0 * difference * (1 - difference)
    skew = square * (square * square / 27 - linear / 6) + constant / 2
    radius = np.sqrt(np.maximum(square * square / 9 - linear / 3, 1e-30))
    angle = (np.pi + np.arccos(np.clip(skew / (radius * radius * radius), -1, 1))) / 3
    rate0 = np.clip(2 * radius * np.cos(angle) - square / 3, np.maximum(0, -difference), np.minimum(1, 1 - difference))
    return rate0, np.clip(rate0 + difference, 0, 1)
