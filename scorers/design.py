"""What is fixed before an experiment runs, as far as the statistics need to know."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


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
    direction: str | None = None  # "lower" or "higher": which way `value` is better
    lever: str | None = None  # the factor that is meant to differ; None where that is not known
    should_activate: Mapping[str, bool] = field(default_factory=dict)  # by case
    passing_at_base: Sequence[str] = ()  # cases whose tests pass with no work done
