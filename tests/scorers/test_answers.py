import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scorers.answers import classify, measure

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False, width=32),
    lambda inner: st.lists(inner | st.text()) | st.dictionaries(st.text(), inner),
    max_leaves=6,
)


@pytest.mark.parametrize(
    ("answer", "expected", "outcome"),
    [
        (1.0, 1, "pass"),
        (0.1 + 0.2, 0.3, "pass"),
        (True, 1, "fail"),
        ("1", 1, "fail"),
        (0, 1, "fail"),
        (False, True, "fail"),
        (2**63 + 1, 2**63, "fail"),
        (7, 1, "wrong"),
        (None, None, "pass"),
        ("unknown", "unknown", "pass"),
        *((nothing, 1, "inconclusive") for nothing in (None, "", " Unknown ", "N/A", [], {})),
    ],
)
def test_four_classes(answer, expected, outcome):
    assert classify(answer, expected, 7) == outcome


@pytest.mark.parametrize(("text", "expected"), [("3.10\r\n", "3.10"), ("3.10\n", 3.1), ("True\n", True), ("", None)])
def test_printed_text_is_itself_or_what_it_spells(text, expected):
    assert classify(text, expected, printed=True) == "pass"


@settings(derandomize=True, database=None, max_examples=60, deadline=None)
@given(VALUES)
def test_any_value_passes_as_itself_returned_or_printed(value):
    assert classify(value, value) == classify(json.dumps(value) + "\n", value, printed=True) == "pass"


def test_only_a_finite_number_is_a_value():
    assert measure("1.5\n", printed=True) == (1.5, None)
    assert [measure(answer)[1] for answer in (None, float("nan"), float("inf"), True, "fast")] == ["inconclusive"] + [
        "fail"
    ] * 4
