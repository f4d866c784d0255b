"""Due dates."""

from datetime import date


def add_months(start: date, months: int) -> date:
    """The same day of a later month."""
    year, month = divmod(start.year * 12 + start.month - 1 + months, 12)
    return date(year, month + 1, start.day)


def days_overdue(due: date, today: date) -> int:
    return max(0, (today - due).days)
