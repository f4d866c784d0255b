"""Intervals for a grader's number, whose zero may lie anywhere and whose long tail may point either way.

Welch's interval is widened for skew, which cancels in the difference only where the arms have one shape. While trials
are few, it is also widened for an outlier that they may have missed, such as a coverage of 0 among 100s.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr

from scorers.stats.cells import Floats, Pair
from scorers.stats.means import RARE, TINY, MeanDifference

# For arms with equal spreads, and more where one has it all. Set by simulation on lognormal values with sigma up to 1.
SKEW, LOPSIDED_SKEW = 0.5, 1.0


class MeasuredDifference(MeanDifference):
    def __init__(self, pair: Pair) -> None:
        super().__init__(pair, from_zero=False)
        own0, own1 = self.baseline.variance, self.candidate.variance
        # Without repeats, nothing shows which arm has the spread.
        self._share0 = np.where(self.repeated, own0 / np.maximum(own0 + own1, TINY), 0.5)
        self._variance = own0 + own1
        lopsided = np.where(self.repeated, np.abs(2 * self._share0 - 1), 0.5)
        self._skew = SKEW + LOPSIDED_SKEW * lopsided

    @property
    def relative(self) -> Floats:
        """NaN where the baseline is within its own noise of zero."""
        return np.where(self.baseline.mean**2 < 4 * self._share0 * self._variance, np.nan, super().relative)

    def relative_interval(self, alpha: ArrayLike) -> tuple[Floats, Floats]:
        """Fieller's, which excludes zero exactly when `interval` does; NaN where the baseline may be zero."""
        mean0, mean1 = self.baseline.mean, self.candidate.mean
        doubt0, doubt1 = self._doubts(self._quantile(alpha))
        room = np.where(mean0**2 > doubt0, mean0**2 - doubt0, np.nan)
        centre = np.sign(mean0) * (mean0 * self.pair.effect + doubt0) / room
        reach = np.sqrt(doubt0 * mean1**2 + doubt1 * room) / room
        return centre - reach, centre + reach

    def widened(self, quantile: Floats, trials: Floats) -> Floats:
        """The quantile that allows for skew, with that many trials an arm."""
        pull = self._skew * quantile / np.sqrt(trials)
        return np.asarray(quantile * (pull + np.hypot(1, pull)))

    def _reach(self, quantile: Floats) -> tuple[Floats, Floats]:
        reach = np.sqrt(np.add(*self._doubts(quantile)))
        return reach, reach

    def _doubts(self, quantile: Floats) -> tuple[Floats, Floats]:
        """The square of how far each arm's mean may be out."""
        trials = 2 / self.pair.noise
        seen = self.widened(quantile, trials) ** 2 * self._variance
        # So large a share of trials could be outliers, each as far off as the mean is from zero, with none turning up.
        missed = 1 - (2 * stdtr(self.df, -quantile)) ** (1 / trials)
        size = np.maximum(np.abs(self.baseline.mean), np.abs(self.candidate.mean))
        unseen = np.where(missed > RARE, missed * size, 0) ** 2
        return self._share0 * seen + unseen / 2, (1 - self._share0) * seen + unseen / 2
