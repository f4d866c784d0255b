"""Figures and names as they stand in sentences."""

from collections.abc import Sequence

from scorers.metrics import Metric
from scorers.trial import CheckFault

# Each follows the words "2 of 10 trials of ARM", or "This trial".
CHECK_FAULTS: dict[CheckFault, str] = {
    "overran": "had a check stopped by task.check_timeout, which counts as a fail",
    "unsound": "passed with no work done, which counts as a fail, since the base fails and so the case is unsound",
    "setup_broken": "changed dependency files so that task.setup fails, which counts as a fail",
    "setup_not_repeated": "changed dependency files in vain, as task.setup does not work in the sandbox",
}
TEST_FATES = {"tests_failed": "failed", "tests_skipped": "was skipped", "tests_unrun": "never ran"}
MOST_NAMES = 5


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], separator: str = ", ") -> str:
    shown = separator.join(map(str, names[:MOST_NAMES]))
    return shown if len(names) <= MOST_NAMES else f"{shown} and {len(names) - MOST_NAMES:,} more"


def hundredths(share: float, sign: str = "") -> str:
    """A share as a percentage or points, with a decimal only where it would otherwise read as about nothing."""
    return f"{100 * share + 0.0:{sign}.{1 if 0 < abs(share) < 0.095 else 0}f}"


def size(metric: Metric, share: float) -> str:
    """A difference in a rate or a share, or a relative change in any other metric."""
    return hundredths(abs(share)) + unit(metric)


def unit(metric: Metric) -> str:
    return " percentage points" if metric.is_absolute else "%"
