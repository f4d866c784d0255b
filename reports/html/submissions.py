"""The files that agents submitted, read from their archives and embedded whole or not at all. None is unpacked."""

import base64
import hashlib
import re
import tarfile
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup
from msgspec import Struct

from reports import formats
from reports.html import budget

_BLOCK = '<script type="text/plain" id="content-{number}" data-type="{type}">{base64}</script>\n'
_MOST_ENTRIES = 500
_LONGEST_NAME = 500
_ROOM_FOR_AN_ENTRY = 55
# By content, never by name. SVG is absent on purpose: it can hold a script, so it is shown as text.
_SIGNATURES = {
    "image/png": re.compile(rb"\x89PNG\r\n"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/gif": re.compile(rb"GIF8[79]a"),
    "image/webp": re.compile(rb"RIFF.{4}WEBP", re.DOTALL),
    "binary": re.compile(rb"%PDF-"),
}


class Entry(Struct, omit_defaults=True):
    name: str
    size: str | None = None  # in words; only a file has one
    remark: str | None = None  # what it is, if it is no file
    content: int | None = None  # the number of its element, if the page holds it


class Listing(Struct, omit_defaults=True):
    entries: list[Entry]
    partial: bool = False  # there are more, or the archive is damaged


class _Stored(NamedTuple):
    size: int
    offset: int
    entry: Entry


class Archive:
    """One trial's submission."""

    def __init__(self, path: Path, round_number: int) -> None:
        self.path, self.round = path, round_number
        self.listing = Listing([])
        self.files: list[_Stored] = []

    def read_names(self, room: int) -> int:
        """Lists as much as fits, and returns the room that it took."""
        taken = 0
        try:
            with tarfile.TarFile(self.path) as tar:
                for member in tar:
                    entry = _entry(member)
                    needed = _ROOM_FOR_AN_ENTRY + budget.weight(entry.name + (entry.remark or ""))
                    if taken + needed > room or len(self.listing.entries) == _MOST_ENTRIES:
                        self.listing.partial = True
                        break
                    taken += needed
                    self.listing.entries.append(entry)
                    if member.isreg() and not member.issparse():
                        self.files.append(_Stored(member.size, member.offset_data, entry))
        except (OSError, tarfile.TarError):
            self.listing.partial = True
        return taken

    def content(self, file: _Stored) -> bytes | None:
        try:
            with self.path.open("rb") as stream:
                stream.seek(file.offset)
                content = stream.read(file.size)
        except OSError:
            return None
        return content if len(content) == file.size else None


def embed(archives: Sequence[Archive], room: int, most: int) -> Generator[Markup, None, int]:
    """Fills in each listing, yields an element for each distinct file that fits, and returns the room taken."""
    taken = 0
    for position, archive in enumerate(archives):
        # Names may take half of the room. One archive may borrow from those after it, as most have few files.
        left = room // 2 - taken
        taken += archive.read_names(min(left, 4 * left // (len(archives) - position)))
    numbers: dict[bytes, int] = {}
    sizes: set[int] = set()
    # Early rounds first, so that every case and arm has some files before any has all.
    queue = ((archive, file) for archive in archives for file in archive.files if file.size <= most)
    for archive, file in sorted(queue, key=lambda item: (item[0].round, item[1].size)):
        needed = len(_BLOCK) + (file.size + 2) // 3 * 4
        fits = taken + needed <= room
        # One that does not fit may yet be a copy of one that the page has.
        if not (fits or file.size in sizes) or (content := archive.content(file)) is None:
            continue
        digest = hashlib.sha256(content).digest()
        if fits and digest not in numbers:
            yield Markup(
                _BLOCK.format(number=len(numbers), type=_type(content), base64=base64.b64encode(content).decode())
            )
            numbers[digest] = len(numbers)
            sizes.add(file.size)
            taken += needed
        file.entry.content = numbers.get(digest)
    return taken


def _name(path: str) -> str:
    return formats.shorten(formats.printable(path).replace("\n", "\\n"), _LONGEST_NAME)


def _entry(member: tarfile.TarInfo) -> Entry:
    name = _name(member.name)
    if member.isreg():
        return Entry(name, size=formats.file_size(member.size))
    if member.issym() or member.islnk():
        return Entry(name, remark=f"link to {_name(member.linkname)}")
    return Entry(name, remark="folder" if member.isdir() else "deleted")


def _type(content: bytes) -> str:
    """An image's media type, "text" or "binary"."""
    for name, signature in _SIGNATURES.items():
        if signature.match(content):
            return name
    try:
        return "binary" if "\0" in content.decode() else "text"
    except UnicodeDecodeError:
        return "binary"
