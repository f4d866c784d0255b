"""For a file that is part source and part check: the agent's version, with the checking parts as they were."""

from collections.abc import Iterable
from typing import AnyStr, NamedTuple


class Merged(NamedTuple):
    text: str
    tampered: bool  # a check that the base had was changed or removed; only adding one is not that


def spliced(text: AnyStr, edits: Iterable[tuple[int, int, AnyStr]]) -> AnyStr:
    """Each edit replaces the text from its start to its end. They must not overlap."""
    for start, end, new in sorted(edits, key=lambda edit: edit[:2], reverse=True):
        text = text[:start] + new + text[end:]
    return text


def squeezed(text: AnyStr) -> AnyStr:
    """The same however it is laid out."""
    return text[:0].join(text.split())
