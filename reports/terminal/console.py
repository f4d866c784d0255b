"""A console on which text is only ever text."""

from rich.console import Console


def plain_console(*, stderr: bool) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)
