"""The decision rule at one look: the level that applies, and whether the answer is known or out of reach."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from scorers.design import Design
from scorers.stats.bounded import CONTINUITY
from scorers.stats.cells import Flags, Floats, Pair
from scorers.stats.choice import mean_difference, score_test
from scorers.stats.spending import nominal_alpha, repeated_p

FUTILE_CHANCE = 0.1  # a run ends once no verdict is this likely by round k


@dataclass(frozen=True)
class Level:
    """How strict one look is."""

    overall: float
    looks: int = 1
    share: float = 1.0  # of the planned information

    @classmethod
    def of(cls, design: Design, pair: Pair) -> "Level":
        if design.stop == "fixed":
            return cls(design.alpha)
        return cls(design.alpha, design.k, min(1.0, round(2 / (design.k * pair.cases) / float(pair.noise), 12)))

    @property
    def alpha(self) -> float:
        return self.overall if self.looks == 1 else nominal_alpha(self.overall, self.looks, self.share)

    @property
    def continuity(self) -> float:
        """Over many looks, the steps of a count fall on either side of the boundary and even out."""
        return CONTINUITY / self.looks

    def adjust(self, p: float) -> float:
        return p if self.looks == 1 else repeated_p(p, self.overall, self.looks, self.share)


@dataclass(frozen=True)
class Standing:
    different: Flags
    within_margin: Flags
    futile: Flags

    @property
    def settled(self) -> Flags:
        return self.different | self.within_margin | self.futile


def standing(design: Design, pair: Pair, level: Level) -> Standing:
    """Agrees with the reported interval, without the cost of finding its ends."""
    alpha, margin = level.alpha, design.margin
    if design.metric.is_absolute:
        test = score_test(design.metric)
        from_zero, from_floor, from_ceiling = (test.score(pair, at, level.continuity) for at in (0, -margin, margin))
        different = test.p_value(pair, level.continuity, alpha) < alpha
        within_margin = np.minimum(from_floor, -from_ceiling) > -ndtri(alpha / 2)
    else:
        difference = mean_difference(design.metric, pair)
        (low, high), (least, most) = difference.interval(alpha), difference.relative_interval(alpha)
        different = (low > 0) | (high < 0)
        within_margin = ((least > -margin) & (most < margin)) | ((low == 0) & (high == 0))
        width = margin * np.abs(pair.baseline.average)
        error = np.where(difference.constant, np.nan, difference.error)
        from_zero, from_floor, from_ceiling = ((pair.effect - at) / error for at in (0, -width, width))
    if level.share >= 1:
        return Standing(different, within_margin & ~different, np.zeros_like(different))
    chance = np.maximum(
        _chance_at_end(from_zero, level) + _chance_at_end(-from_zero, level),
        _chance_at_end(from_floor, level) + _chance_at_end(-from_ceiling, level) - 1,
    )
    return Standing(different, within_margin & ~different, chance < FUTILE_CHANCE)


def _chance_at_end(score: Floats, level: Level) -> Floats:
    """The predictive probability, under a flat prior, that `score` ends above the last boundary."""
    last = -ndtri(nominal_alpha(level.overall, level.looks, 1) / 2)
    return np.asarray(ndtr((score - last * np.sqrt(level.share)) / np.sqrt(1 - level.share)))
