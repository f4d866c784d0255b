"""The decision rule at one look: the level that applies, and whether the answer is known or out of reach."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from scorers.design import Design
from scorers.stats import rates
from scorers.stats.cells import Flags, Floats, Pair
from scorers.stats.means import TINY, MeanDifference
from scorers.stats.spending import nominal_alpha, repeated_p
from scorers.trial import RATES

FUTILE_CHANCE = 0.1
FUTILE_FROM = 0.25


@dataclass(frozen=True)
class Level:
    """How strict one look is."""

    overall: float
    looks: int = 1
    share: float = 1.0  # of the planned information

    @classmethod
    def of(cls, design: Design, pair: Pair) -> "Level":
        """Experiments that are judged together must have the same counts."""
        if design.stop == "fixed":
            return cls(design.alpha)
        return cls(design.alpha, design.k, min(1.0, 2 / (design.k * pair.cases) / float(pair.noise.max())))

    @property
    def alpha(self) -> float:
        return self.overall if self.looks == 1 else nominal_alpha(self.overall, self.looks, self.share)

    @property
    def continuity(self) -> float:
        return rates.CONTINUITY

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
    alpha = level.alpha
    critical = -ndtri(alpha / 2)
    if design.primary in RATES:
        from_zero = -ndtri(rates.p_value(pair, level.continuity, alpha) / 2)
        from_floor = rates.score(pair, -design.margin, level.continuity)
        from_ceiling = -rates.score(pair, design.margin, level.continuity)
    else:
        from_zero, from_floor, from_ceiling = critical * _distances(MeanDifference(pair), alpha, design.margin)
    different = from_zero > critical
    within_margin = ~different & (np.minimum(from_floor, from_ceiling) > critical)
    if not FUTILE_FROM <= level.share < 1:
        return Standing(different, within_margin, np.zeros_like(different))
    chance = np.fmax(
        _chance_at_end(from_zero, level) + _chance_at_end(-from_zero, level),
        _chance_at_end(from_floor, level) + _chance_at_end(from_ceiling, level) - 1,
    )
    return Standing(different, within_margin, chance < FUTILE_CHANCE)


def _chance_at_end(score: Floats, level: Level) -> Floats:
    """The predictive probability, under a flat prior, that `score` ends above the last boundary."""
    last = -ndtri(nominal_alpha(level.overall, level.looks, 1) / 2)
    return np.asarray(ndtr((score - last * np.sqrt(level.share)) / np.sqrt(1 - level.share)))


def _distances(difference: MeanDifference, alpha: float, margin: float) -> Floats:
    """From the effect to zero and to each end of the margin, in lengths of the interval's arm on that side."""
    effect, relative = difference.pair.effect, difference.relative
    (low, high), (least, most) = difference.interval(alpha), difference.relative_interval(alpha)
    gaps = np.stack([np.abs(effect), relative + margin, margin - relative])
    arms = np.stack([np.where(effect > 0, effect - low, high - effect), relative - least, most - relative])
    return np.asarray(gaps / np.maximum(arms, TINY))
