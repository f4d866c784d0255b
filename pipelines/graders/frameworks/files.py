"""Reads what a test command left behind, which may be a link, a FIFO, or of any size."""

import io
import os
import re
import stat
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

BLOCK = 1 << 20
LONGEST_TEXT = 8 << 20
NOT_THE_PROJECTS = {".git", "node_modules", "site-packages", "__pycache__"}


def open_regular(path: Path) -> BinaryIO:
    """Anything but a regular file reads as empty."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except (OSError, ValueError):
        return io.BytesIO()
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        return io.BytesIO()
    return os.fdopen(descriptor, "rb")


def text_of(path: Path) -> str:
    with open_regular(path) as file:
        return file.read(LONGEST_TEXT).decode(errors="replace")


def blocks_of(path: Path) -> Iterator[str]:
    """The text, in pieces that end with a line. A line longer than a block may lose its end."""
    with open_regular(path) as file:
        while block := file.read(BLOCK):
            rest = file.readline(BLOCK)
            yield (block + rest).decode(errors="replace")
            while rest and not rest.endswith(b"\n"):
                rest = file.readline(BLOCK)


def lines_of(path: Path) -> Iterator[str]:
    for block in blocks_of(path):
        yield from block.removesuffix("\n").split("\n")


def matches_in(path: Path, pattern: str) -> Iterator[re.Match[str]]:
    """Matches at the start of each line of a runner's output, whatever its colours and line ends."""
    # A search for a newline is many times faster than one for `^`.
    line_start = re.compile(f"\n(?:{pattern})", re.MULTILINE)
    for block in blocks_of(path):
        yield from line_start.finditer("\n" + re.sub(r"\x1b\[[0-9;]*[mK]", "", block).replace("\r\n", "\n"))


def records_in(folder: Path, kind: str) -> list[Path]:
    """The folders that the shell hooks made for each run of a test program, in the order that they began."""
    names = dict.fromkeys(
        name for name in lines_of(folder / f"{kind}.index") if re.fullmatch(rf"{kind}\.\w{{6}}", name)
    )
    return [folder / name for name in names if not (folder / name).is_symlink()]


def files_under(top: Path) -> Iterator[tuple[str, list[str]]]:
    """Each folder with its files' names, without following links or entering installed packages."""
    for folder, folders, names in os.walk(top):
        folders[:] = sorted(set(folders) - NOT_THE_PROJECTS)
        yield folder, names


class Tree:
    """The workspace's files. They are listed once at most."""

    def __init__(self, workspace: Path) -> None:
        self.root = workspace.resolve()
        spellings = sorted({str(self.root), str(workspace.absolute())}, key=len, reverse=True)
        # Go writes a space in a subtest's name as an underscore.
        self._spellings = [*spellings, *(spelling.replace(" ", "_") for spelling in spellings)]
        self._relative: dict[str | Path, str | None] = {}

    def relative(self, path: str | Path) -> str | None:
        """None for a path outside the workspace."""
        if path not in self._relative:
            real = Path(os.path.realpath(self.root / str(path).replace("\0", "")))
            self._relative[path] = real.relative_to(self.root).as_posix() if real.is_relative_to(self.root) else None
        return self._relative[path]

    def without_root(self, text: str) -> str:
        for spelling in self._spellings:
            text = text.replace(spelling, ".")
        return text

    @cached_property
    def folders(self) -> dict[str, list[str]]:
        return dict(files_under(self.root))

    def named(self, name: str) -> list[Path]:
        return [Path(folder, name) for folder in self._folders_by_name.get(name, [])]

    @cached_property
    def _folders_by_name(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for folder, names in self.folders.items():
            for name in names:
                index[name].append(folder)
        return index
