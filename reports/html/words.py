"""Marks the words that changed between the removed and the added lines of a diff."""

import re

from rapidfuzz.distance import Indel

# Control characters, which `formats.printable` keeps out of the text itself. diffs.js turns them into elements.
OPEN, CLOSE = "\x91", "\x92"

_REPLACEMENT = re.compile(r"^((?:-.*\n)+)((?:\\.*\n)?)((?:\+.*\n)+)?", re.MULTILINE)
_TOKEN = re.compile(r"\w+|[ \t]+|.|\n")
# A line that changed from end to end has its colour already.
_WHOLLY_MARKED = re.compile(rf"^([ \t]*){OPEN}([ \t]*[^\s{CLOSE}][^{CLOSE}]*){CLOSE}$", re.MULTILINE)
# Matching takes time by the product of the two lengths, and a reader gains nothing from it in a rewrite.
_LONGEST_BLOCK = 6000
_LEAST_IN_COMMON = 0.4


def mark_changes(hunks: str) -> str:
    """The hunks of one file, with OPEN and CLOSE around each changed stretch of a line."""
    return _REPLACEMENT.sub(_mark_replacement, hunks)


def _mark_replacement(match: re.Match[str]) -> str:
    removed, no_newline_remark, added = match.groups()
    if not added or len(match[0]) > _LONGEST_BLOCK:
        return match[0]
    old = _TOKEN.findall(removed[1:-1].replace("\n-", "\n"))
    new = _TOKEN.findall(added[1:-1].replace("\n+", "\n"))
    old_parts, new_parts = [], []
    old_at = new_at = in_common = 0
    for old_start, new_start, length in Indel.opcodes(old, new).as_matching_blocks():
        same = "".join(old[old_start : old_start + length])
        if same == " " and old_start > old_at and new_start > new_at:
            continue  # a lone space between changed words belongs to the change
        old_parts += [_marked(old[old_at:old_start]), same]
        new_parts += [_marked(new[new_at:new_start]), same]
        old_at, new_at = old_start + length, new_start + length
        in_common += len(same.strip())
    if in_common < _LEAST_IN_COMMON * min(len(removed[1:].strip()), len(added[1:].strip())):
        return match[0]
    return _signed("-", old_parts) + no_newline_remark + _signed("+", new_parts)


def _marked(tokens: list[str]) -> str:
    pieces = "".join(tokens).split("\n")
    # After an inserted line comes the indentation of the next, which has not changed.
    indentation = [pieces.pop()] if len(pieces) > 1 and pieces[-1].isspace() else []
    return "\n".join([*(piece and OPEN + piece + CLOSE for piece in pieces), *indentation])


def _signed(sign: str, parts: list[str]) -> str:
    lines = _WHOLLY_MARKED.sub(r"\1\2", "".join(parts))
    return sign + lines.replace("\n", "\n" + sign) + "\n"
