"""A cell's text into a value. Each parser raises ValueError with the rest of a sentence that begins with the cell."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import get_args

from pipelines.errors import InputError
from scorers.metrics import METRICS
from scorers.trial import Status

MISSING = {"", "-", "–", "—", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n"}
FLAGS = dict.fromkeys(("true", "pass", "passed", "yes", "y", "t"), True)
FLAGS |= dict.fromkeys(("false", "fail", "failed", "no", "n", "f"), False)
COUNTS = [name for name, metric in METRICS.items() if metric.kind == "count"]
LARGEST, LARGEST_COUNT = 1e30, 1e15
SPACES = " '’\u00a0\u202f\u2009"
NUMBER = {
    decimal: re.compile(
        rf"[+-]?(?P<whole>[1-9]\d{{0,2}}(?:[{grouping}{SPACES}]\d{{3}})+|\d*)(?:[{decimal}]\d*)?(?:[eE][+-]?\d+)?",
        re.ASCII,
    )
    for decimal, grouping in (".,", ",.")
}


def is_missing(text: str) -> bool:
    return text.casefold() in MISSING


def parse_flag(text: str) -> bool:
    if match := re.fullmatch(r"([01])(?:[.,]0+)?", text):
        return match[1] == "1"
    if text.casefold() not in FLAGS:
        raise ValueError("is neither a pass nor a fail. Write 1 or 0, true or false, or pass or fail")
    return FLAGS[text.casefold()]


def parse_status(text: str) -> str:
    if text.casefold() not in get_args(Status):
        raise ValueError(f"is none of {', '.join(get_args(Status))}. To leave the column out, pass --column status=")
    return text.casefold()


def parse_number(text: str, field: str, decimal: str) -> float:
    number = _read(text, decimal)
    if number is None:
        raise ValueError(f"is not a number with the decimal mark {decimal!r}. Write it plainly, or leave it empty")
    if not math.isfinite(number) or abs(number) > (LARGEST_COUNT if field in COUNTS else LARGEST):
        raise ValueError("is too large. Correct it, or leave it empty")
    if number < 0 and METRICS[field].kind != "number":
        raise ValueError("is negative. Leave it empty if it was not measured")
    if number > 1 and METRICS[field].kind == "share":
        raise ValueError("is above 1. Write 80% as 0.8, or read the column with --column value=HEADER")
    if field in COUNTS and not number.is_integer():
        raise ValueError("is not a whole number. Give one row for each trial, not an average")
    return int(number) if field in COUNTS else number


def decimal_mark(columns: Mapping[str, Iterable[str]], separator: str | None) -> str:
    """The mark that the numbers themselves show. One such as 1,234 shows nothing, and is never guessed at."""
    if separator is None:
        return "."
    shown: dict[str, str] = {}
    doubtful: dict[str, str] = {}
    for field, texts in columns.items():
        for text in texts:
            readings = {mark: _read(text, mark) for mark in NUMBER}
            fitting = [mark for mark, number in readings.items() if number is not None]
            if len(fitting) == 1:
                shown.setdefault(fitting[0], text)
            elif fitting and readings["."] != readings[","]:
                doubtful.setdefault(text, field)
    if len(shown) > 1:
        raise InputError(f"it mixes decimal marks, as in {shown['.']!r} and {shown[',']!r}. Use one throughout.")
    if shown:
        return next(iter(shown))
    for text, field in doubtful.items():
        if separator == ";" or ("," in text and field not in COUNTS):
            raise InputError(f"{text!r} in {field} may have decimals or thousands. Pass --decimal . or --decimal ,")
    return "."


def _read(text: str, decimal: str) -> float | None:
    bare = text.replace("−", "-").strip("$" + SPACES)
    if not (match := NUMBER[decimal].fullmatch(bare)):
        return None
    digits = re.sub(r"\D", "", match["whole"])
    try:
        return float(bare[: match.start("whole")] + digits + bare[match.end("whole") :].replace(decimal, "."))
    except ValueError:
        return None
