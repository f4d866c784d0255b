"""Two ways to read an amount of money as cents."""

from __future__ import annotations

from decimal import Decimal, InvalidOperation


def with_float(text: str) -> int | None:
    try:
        return int(float(text) * 100)
    except ValueError:
        return None


def with_decimal(text: str) -> int | None:
    try:
        return int(Decimal(text.replace(",", "")) * 100)
    except InvalidOperation:
        return None
