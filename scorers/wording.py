"""Figures and names as they stand in sentences."""

from collections.abc import Sequence

from scorers.metrics import Metric

MOST_NAMES = 5


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(map(str, names[:MOST_NAMES]))
    return shown if len(names) <= MOST_NAMES else f"{shown} and {len(names) - MOST_NAMES:,} more"


def hundredths(share: float, sign: str = "") -> str:
    """A share as a percentage or points, with a decimal only where it would otherwise read as about nothing."""
    return f"{100 * share + 0.0:{sign}.{1 if 0 < abs(share) < 0.095 else 0}f}"


def size(metric: Metric, share: float) -> str:
    """A difference in a rate, or a relative change in any other metric."""
    return hundredths(abs(share)) + unit(metric)


def unit(metric: Metric) -> str:
    return " percentage points" if metric.is_rate else "%"
