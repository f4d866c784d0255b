"""Classes a function's or command's answer: pass, wrong, inconclusive or fail."""

import json
import math
from typing import Any

from msgspec import UNSET

from scorers.trial import Outcome

ABSTENTIONS = ("", "unknown", "n/a")


def same(answer: Any, label: Any) -> bool:
    """Equality of JSON values, in which 1 is 1.0 and rounding noise is forgiven, but True is not 1."""
    if isinstance(answer, bool) or isinstance(label, bool):
        return answer is label
    if isinstance(answer, int | float) and isinstance(label, int | float) and float in (type(answer), type(label)):
        return abs(answer) < 1e308 and abs(label) < 1e308 and math.isclose(answer, label, rel_tol=1e-12)
    if isinstance(answer, list) and isinstance(label, list):
        return len(answer) == len(label) and all(map(same, answer, label))
    if isinstance(answer, dict) and isinstance(label, dict):
        return answer.keys() == label.keys() and all(same(answer[key], label[key]) for key in label)
    return bool(answer == label)


def readings(answer: Any, printed: bool) -> list[Any]:
    """What an answer may mean. Printed text is itself, or the value that it spells."""
    if not printed:
        return [answer]
    text = answer.replace("\r\n", "\n").strip()
    try:
        return [text, json.loads({"True": "true", "False": "false", "None": "null"}.get(text, text))]
    except (ValueError, RecursionError):
        return [text]


def abstains(answer: Any) -> bool:
    return answer.strip().lower() in ABSTENTIONS if isinstance(answer, str) else answer in (None, [], {})


def classify(answer: Any, expected: Any, wrong: Any = UNSET, *, printed: bool = False) -> Outcome:
    meanings = readings(answer, printed)

    def matches(label: Any) -> bool:
        label = label.strip() if printed and isinstance(label, str) else label
        return any(same(meaning, label) for meaning in meanings) or (printed and label is None and not meanings[0])

    if matches(expected):
        return "pass"
    if wrong is not UNSET and matches(wrong):
        return "wrong"
    return "inconclusive" if any(map(abstains, meanings)) else "fail"


def measure(answer: Any, *, printed: bool = False) -> tuple[float | None, Outcome | None]:
    """A numeric case's value; or, where the answer is no finite number, what it is instead."""
    value = readings(answer, printed)[-1]
    if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e308:
        return float(value), None
    return None, "inconclusive" if abstains(value) else "fail"
