"""A design whose arms are subsets of some parts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

from scorers.design import ALPHA, Design, _check_names
from scorers.metrics import JUDGE
from scorers.screening.schedule import MOST_PARTS, Signs, arm_name, least_rounds, subsets


@dataclass(frozen=True, kw_only=True)
class Screening(Design):
    """Each part is on in `k` trials of each case, and off in `k`."""

    parts: Sequence[str]
    baseline: str = "off"
    candidates: Sequence[str] = ("on",)

    def __post_init__(self) -> None:
        _check_names("parts", self.parts)
        if len(self.parts) > MOST_PARTS:
            raise ValueError(
                f"there are {len(self.parts)} parts. Join or leave out some, to have {MOST_PARTS} at most."
            )
        if self.primary == JUDGE.name:
            raise ValueError("primary is 'judge', which compares two arms, not parts. Decide by a test or a grader.")
        if self.goal != "better":
            raise ValueError(
                f"goal is {self.goal!r}, but parts are not candidates. Set it when you confirm the result."
            )
        super().__post_init__()

    @property
    def arms(self) -> list[str]:
        """All that the schedule uses, each with a 1 or 0 for each part."""
        return self._arms

    @property
    def alpha(self) -> float:
        return ALPHA / len(self.parts)

    @property
    def least_k(self) -> int:
        """With a smaller k, the parts cannot be told apart, and none gets a verdict."""
        return math.ceil(least_rounds(len(self.parts)) / len(self.cases_with(self.primary)))

    @cached_property
    def subsets(self) -> Signs:
        """By case and round."""
        return subsets(len(self.parts), len(self.cases), self.k, self.seed)

    def arms_in(self, round: int) -> dict[str, tuple[str, str]]:
        """By case, the two arms of a round from 1 to `k`."""
        if not 1 <= round <= self.k:
            raise ValueError(f"there is no round {round}. Ask for one from 1 to k, which is {self.k}.")
        chosen = zip(self.cases, self.subsets[:, round - 1].tolist(), strict=True)
        return {case: (arm_name(subset), arm_name(-sign for sign in subset)) for case, subset in chosen}

    @cached_property
    def as_candidates(self) -> Design:
        """With each part as a candidate against its own absence, so that it is judged as any candidate is."""
        shared = {field.name: getattr(self, field.name) for field in fields(Design)}
        return replace(Design(**shared), candidates=[f"the trials with {part}" for part in self.parts])

    @cached_property
    def _arms(self) -> list[str]:
        used = set(map(tuple, self.subsets.reshape(-1, len(self.parts)).tolist()))
        return sorted({arm_name(side * sign for sign in subset) for subset in used for side in (1, -1)})
