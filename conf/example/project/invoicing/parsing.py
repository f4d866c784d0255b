"""Amounts as people type them."""


def parse_cents(text: str) -> int:
    """Read an amount such as "1,250.50" or "-3"."""
    digits = text.strip().replace(",", "")
    return int(float(digits) * 100)
