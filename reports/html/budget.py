"""Sharing limited room on a page."""

from collections.abc import Sequence


def ceiling(sizes: Sequence[int], room: int) -> int:
    """The most that one item may take for all to fit in `room`: small ones stay whole, large ones share the rest."""
    for position, size in enumerate(sorted(sizes)):
        share = room // (len(sizes) - position)
        if size > share:
            return max(share, 0)
        room -= size
    return max(sizes, default=0)
