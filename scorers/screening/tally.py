"""A screening's trials, matched with their complements, and seen from one part at a time."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from scorers.design import Design
from scorers.metrics import Metric
from scorers.screening.contrasts import Mirrored, adjusted
from scorers.screening.schedule import signs_of
from scorers.stats.cells import Flags, Floats, Pair
from scorers.stats.stopping import Level
from scorers.tally import BASELINE, Contrast, Tally

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class Contrasts:
    """One metric with each part on and off."""

    cases: NDArray[np.intp]  # those that have a subset and its complement
    pairs: Pair  # by part
    level: Level


class ScreeningTally(Tally):
    def __init__(self, design: Design, trials: "DataFrame") -> None:
        if len(trials) and "arm" in trials and not all(isinstance(arm, str) for arm in trials["arm"].unique()):
            raise ValueError(
                "the arm column holds numbers, which lose the 0s in front. Read it as text, such as '011'."
            )
        super().__init__(design, trials)
        self.signs = signs_of(design.arms)
        self._contrasts: dict[str, Contrasts | None] = {}

    def contrasts(self, metric: Metric) -> Contrasts | None:
        """None where the trials that have this metric are too few to tell the parts apart."""
        if metric.name not in self._contrasts:
            self._contrasts[metric.name] = None
            if (found := self._mirrored(metric)) and found[1].separable:
                cases, mirrored = found
                level = Level.of(self.design, mirrored.plain[0])
                self._contrasts[metric.name] = Contrasts(cases, adjusted(metric, mirrored), level)
        return self._contrasts[metric.name]

    def left_out(self, metric: Metric) -> int:
        found = self._mirrored(metric)
        return int((self.scored & self.expects(metric.name)).sum() - (2 * found[1].rounds.sum() if found else 0))

    def _mirrored(self, metric: Metric) -> tuple[NDArray[np.intp], Mirrored] | None:
        """An arm's nth value on a case goes with its complement's nth. One that lacks its match is left out."""
        values, arms = self.numbers(metric.name), len(self.signs)
        rows = np.flatnonzero(~np.isnan(values))
        rows = rows[np.lexsort((self.column("trial")[rows].astype(float), self.arm[rows], self.case[rows]))]
        case, arm = self.case[rows], self.arm[rows]
        nth = _places(case * arms + arm)
        complement = arms - 1 - arm  # since the arms are sorted
        match = (case * arms + np.maximum(arm, complement)) * len(rows) + nth
        ones, others = np.flatnonzero(arm > complement), np.flatnonzero(arm < complement)
        _, one, other = np.intersect1d(match[ones], match[others], assume_unique=True, return_indices=True)
        if not len(one):
            return None
        ones, others = ones[one], others[other]
        cases, at = np.unique(case[ones], return_inverse=True)
        place = _places(at)
        shape = len(cases), int(place.max()) + 1
        signs, both = np.zeros((*shape, len(self.design.parts))), np.zeros((2, *shape))
        signs[at, place], both[:, at, place] = self.signs[arm[ones]], values[rows[[ones, others]]]
        return cases, Mirrored(signs, both)


class PartTally(Tally):
    """The same trials as two arms: the baseline lacks the part, and the candidate at `position` has it."""

    def __init__(self, whole: ScreeningTally, part: int) -> None:
        vars(self).update(vars(whole))
        self._whole, self._part, self.position = whole, part, part + 1
        self.design = whole.design.screening.as_candidates
        self.shape = len(self.design.arms), len(self.design.cases)
        self.arm = np.where(whole.signs[whole.arm, part] > 0, self.position, BASELINE)
        name, listed = whole.design.parts[part], whole.column("parts_used")
        used = [
            any_used if names is None else name in names
            for names, any_used in zip(listed, whole.numbers("activated"), strict=True)
        ]
        own = {"activated": np.array(used, float), "skill_loaded": whole.numbers("skill_loaded")}
        self._own = {column: np.where(self.rows(self.position), values, np.nan) for column, values in own.items()}

    def numbers(self, name: str) -> Floats:
        return self._own[name] if name in self._own else self._whole.numbers(name)

    def contrast(self, metric: Metric, candidate: int, rows: Flags | None = None) -> Contrast | None:
        if (found := self._whole.contrasts(metric)) is None:
            return None
        contrast = Contrast(self.design, metric, found.cases, found.pairs[self._part])
        contrast.level = found.level
        return contrast


def _places(groups: NDArray[np.intp]) -> NDArray[np.intp]:
    """Each entry's place within its group, where the groups are sorted."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups)
