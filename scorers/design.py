"""What is fixed before an experiment runs, as far as the statistics need to know."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real

from scorers.trial import METRICS, RATES

ALPHA = 0.05
CODE_LEVERS = ("function", "ref")
TABLE_LEVER = "table"  # trials made elsewhere: no number of them was planned, so none is owed


@dataclass(frozen=True, kw_only=True)
class Design:
    cases: Sequence[str]
    baseline: str
    candidates: Sequence[str]
    k: int = 10
    stop: str = "fixed"
    primary: str = "passed"
    margin: float = 0.1
    seed: int = 0
    direction: str | None = None  # "lower" or "higher": which way `value` is better; higher unless told
    lever: str | None = None  # the factor that is meant to differ; None where that is not known
    should_activate: Mapping[str, bool] = field(default_factory=dict)  # by case
    passing_at_base: Sequence[str] = ()  # cases whose tests pass with no work done

    def __post_init__(self) -> None:
        _check_names("cases", self.cases)
        _check_names("candidates", self.candidates)
        if self.baseline in self.candidates:
            raise ValueError(f"{self.baseline!r} is both the baseline and a candidate. Give each arm its own name.")
        if not isinstance(self.k, Integral) or self.k < 1:
            raise ValueError(f"k is {self.k!r}. Set it to a whole number of trials, 1 or more.")
        if self.stop not in ("fixed", "early"):
            raise ValueError(f"stop is {self.stop!r}. Choose fixed or early.")
        if self.primary not in METRICS:
            raise ValueError(f"primary is {self.primary!r}, which is no metric. Choose one of: {', '.join(METRICS)}.")
        if not isinstance(self.margin, Real) or not 0 < self.margin < math.inf:
            raise ValueError(f"margin is {self.margin!r}. Set it above 0, such as 0.1.")
        if self.primary in RATES and self.margin >= 1:
            raise ValueError(f"margin is {self.margin!r}, but {self.primary} is a rate. Write 10 points as 0.1.")
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise ValueError(f"seed is {self.seed!r}. Set it to a whole number, 0 or more.")
        if self.direction not in (None, "lower", "higher"):
            raise ValueError(f"direction is {self.direction!r}. Choose lower or higher.")

    @property
    def arms(self) -> list[str]:
        return [self.baseline, *self.candidates]

    @property
    def alpha(self) -> float:
        """The error rate allowed to each comparison."""
        return ALPHA / len(self.candidates)

    def lower_is_better(self, metric: str) -> bool:
        return self.direction == "lower" if metric == "value" else metric not in RATES


def _check_names(key: str, names: Sequence[str]) -> None:
    if isinstance(names, str):
        raise ValueError(f"{key} is the text {names!r}. Give a list of names, such as [{names!r}].")
    if len(names) == 0:
        raise ValueError(f"{key} is empty. Name at least one.")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"{key} has {repeated[0]!r} more than once. Give each its own name.")
