import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reports import formats
from scorers.metrics import METRICS

seeded = settings(derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    ("metric", "value", "text"),
    [
        ("passed", 0.683, "68%"),
        ("passed", 1.0, "100%"),
        ("passed", 0.9999, ">99.9%"),
        ("passed", 0.996, "99.6%"),
        ("passed", 0.0004, "<0.1%"),
        ("passed", 0.0, "0%"),
        ("passed", None, "–"),
        ("cost_usd", 0.0, "$0.00"),
        ("cost_usd", 0.05, "$0.05"),
        ("cost_usd", 0.0999, "$0.10"),
        ("cost_usd", 0.00123, "$0.0012"),
        ("cost_usd", 1234.5, "$1,234.50"),
        ("seconds", 0.0042, "4.2 ms"),
        ("seconds", 0.0000134, "13.4 µs"),
        ("seconds", 600, "10 min"),
        ("input_tokens", 1234567.8, "1,234,568"),
        ("value", -3.2e-9, "−3.2e-09"),
    ],
)
def test_amounts(metric, value, text):
    assert formats.amount(METRICS[metric], value) == text


@pytest.mark.parametrize(
    ("metric", "ci", "text"),
    [
        ("passed", (0.003, 0.43), "+0.3 to +43"),
        ("passed", (-0.081, 0.0), "−8.1 to 0"),
        ("cost_usd", (-0.02, 0.5), "−$0.02 to +$0.50"),
        ("passed", None, "–"),
    ],
)
def test_an_interval_shows_which_side_of_zero_it_is_on(metric, ci, text):
    assert formats.change_range(METRICS[metric], ci) == text


@seeded
@given(st.floats(allow_nan=False, allow_infinity=False, min_value=-1e300, max_value=1e300, allow_subnormal=False))
def test_a_number_reads_back_as_about_itself(value):
    assert float(formats.number(value).replace("−", "-").replace(",", "")) == pytest.approx(value, rel=0.006, abs=0)


@seeded
@given(st.text(st.characters(exclude_categories=())))
def test_printable_text_has_no_control_character(text):
    shown = formats.printable(text)
    assert {letter for letter in shown if unicodedata.category(letter) in ("Cc", "Cs")} <= {"\n", "\t"}
    assert formats.printable(shown) == shown


def test_times_are_given_in_utc():
    assert formats.moment("2026-03-01T00:30:59+02:00") == "2026-02-28 22:30 UTC"
