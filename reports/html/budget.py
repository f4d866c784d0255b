"""Sharing limited room on a page."""

from collections.abc import Sequence

from reports import formats
from reports.html.page import script_json

_LONGEST_TEXT = 20_000


def ceiling(sizes: Sequence[int], room: int) -> int:
    """The most that one item may take for all to fit in `room`: small ones stay whole, large ones share the rest."""
    for position, size in enumerate(sorted(sizes)):
        share = room // (len(sizes) - position)
        if size > share:
            return max(share, 0)
        room -= size
    return max(sizes, default=0)


def weight(text: str) -> int:
    """The bytes that a text takes in a page, unless it is cut to fit."""
    return len(script_json(formats.printable(text[:_LONGEST_TEXT])).encode())


def clipped(text: str, text_weight: int, most: int) -> str:
    """The start of a text, in about `most` bytes, with a notice if that is not all."""
    kept = min(len(text), _LONGEST_TEXT) * min(most, text_weight) // text_weight
    notice = f"… [cut: {len(text):,} characters in all]" if kept < len(text) else ""
    return formats.printable(text[:kept]) + notice
