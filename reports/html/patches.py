"""A git patch, possibly cut short, into the files that the page shows."""

import re

from msgspec import Struct

from reports import formats
from reports.html.budget import ceiling
from reports.html.words import mark_changes

_NEW_NAME = re.compile(rb"^(?:rename|copy) to (.+)$", re.MULTILINE)
_BINARY = re.compile(rb"^(?:GIT binary patch|Binary files )", re.MULTILINE)
_REMARKS = re.compile(rb"^(?:(new file|deleted file) mode \d+|((?:rename|copy) from .+|new mode \d+))$", re.MULTILINE)
_LONG_LINE = re.compile(r"^(.{2000}).+", re.MULTILINE)
_ROOM_FOR_A_FILE = 200


class FileChange(Struct, kw_only=True, omit_defaults=True):
    name: str
    remark: str = ""  # "new file", "binary" and the like
    added: int = 0
    removed: int = 0
    hunks: str = ""
    cut: bool = False


def parse(patch: bytes, room: int) -> tuple[list[FileChange], bool]:
    """The patch's files in about `room` bytes, and whether that left anything out. A huge file starves no other."""
    preamble, *sections = (b"\n" + patch).split(b"\ndiff --git ")
    listed = [_split(section) for section in sections[: max(1, room // _ROOM_FOR_A_FILE)]]
    most = ceiling([len(hunks) for _, hunks in listed], room - len(listed) * _ROOM_FOR_A_FILE // 2)
    files = [_file(header, hunks, most) for header, hunks in listed]
    return files, bool(preamble.strip()) or len(listed) < len(sections) or any(file.cut for file in files)


def _split(section: bytes) -> tuple[bytes, bytes]:
    header, start, hunks = section.partition(b"\n@@ ")
    return header, start[1:] + hunks


def _text(raw: bytes) -> str:
    return formats.printable(raw.decode(errors="replace"))


def _file(header: bytes, hunks: bytes, room: int) -> FileChange:
    kept = hunks[:room]
    text, long_lines = _LONG_LINE.subn(r"\1…", _text(kept))
    remarks = [_text(kind or detail) for kind, detail in _REMARKS.findall(header)]
    return FileChange(
        name=_name(header),
        remark=formats.shorten(", ".join([*remarks, *(["binary"] if _BINARY.search(header) else [])]), 200),
        added=hunks.count(b"\n+"),
        removed=hunks.count(b"\n-"),
        hunks=mark_changes(text.removesuffix("\n") + "\n") if text else "",
        cut=len(kept) < len(hunks) or long_lines > 0,
    )


def _name(header: bytes) -> str:
    renamed = _NEW_NAME.search(header)
    # Without a rename the line is "a/NAME b/NAME", and a name may hold spaces, so only its middle divides it.
    both = header.partition(b"\n")[0]
    name = renamed[1] if renamed else both[len(both) // 2 + 1 :]
    if name.startswith(b'"'):
        name = name[1:-1].decode("unicode_escape", errors="replace").encode("latin-1", errors="replace")
    return formats.shorten(_text(name if renamed else name.removeprefix(b"b/")).replace("\n", "\\n"), 500)
