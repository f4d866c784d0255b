"""A finished trial into numbers, and numbers into a verdict."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from scorers.allocation import next_round
    from scorers.analysis import analyze
    from scorers.design import Design

__all__ = ["Design", "analyze", "next_round"]

# Imported on first use, so that the records in this package load without NumPy, pandas or SciPy.
_HOMES = {"Design": "scorers.design", "analyze": "scorers.analysis", "next_round": "scorers.allocation"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
