"""What follows from a design whose arms are subsets of some parts."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

from scorers.design import Design
from scorers.screening.schedule import Signs, arm_name, least_rounds, subsets
from scorers.wording import counted


@dataclass(frozen=True)
class Screening:
    design: Design

    @cached_property
    def subsets(self) -> Signs:
        """By case and round."""
        design = self.design
        return subsets(len(design.parts), len(design.cases), design.k, design.seed)

    @cached_property
    def arms(self) -> list[str]:
        used = set(map(tuple, self.subsets.reshape(-1, len(self.design.parts)).tolist()))
        return sorted({arm_name(side * sign for sign in subset) for subset in used for side in (1, -1)})

    def arms_in(self, round: int) -> dict[str, tuple[str, str]]:
        """By case, the two arms of a round from 1 to `k`."""
        if not 1 <= round <= self.design.k:
            raise ValueError(f"there is no round {round}. Ask for one from 1 to k, which is {self.design.k}.")
        chosen = zip(self.design.cases, self.subsets[:, round - 1].tolist(), strict=True)
        return {case: (arm_name(subset), arm_name(-sign for sign in subset)) for case, subset in chosen}

    @property
    def least_k(self) -> int:
        """With a smaller k, the parts cannot be told apart, and none gets a verdict."""
        design = self.design
        return math.ceil(least_rounds(len(design.parts)) / len(design.cases_with(design.primary)))

    def why_inseparable(self) -> str:
        design = self.design
        parts, cases = counted(len(design.parts), "part"), counted(len(design.cases_with(design.primary)), "case")
        if design.k < self.least_k:
            return f"With k={design.k}, {parts} cannot be told apart on {cases}. That takes k={self.least_k} or more."
        return (
            f"Too few rounds have a {design.metric.label} in both of their trials to judge {parts}. "
            f"On {cases}, that takes at least {counted(self.least_k, 'whole round')}."
        )

    @cached_property
    def as_candidates(self) -> Design:
        """With each part as a candidate against its own absence, so that it is judged as any candidate is."""
        candidates = [f"the trials with {part}" for part in self.design.parts]
        return replace(self.design, parts=(), baseline="the trials without it", candidates=candidates)
