"""Trials' diffs, answers, files and logs, embedded within a budget. No more than one is in memory at a time."""

import hashlib
import os
import re
from collections.abc import Generator, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import BinaryIO, NamedTuple

from markupsafe import Markup

from reports import formats
from reports.html import patches, submissions
from reports.html.page import script_json
from scorers.layout import (
    ANSWER_FILE,
    DIFF_FILE,
    GRADERS_LOG,
    SETUP_LOG,
    STDERR_FILE,
    STDOUT_FILE,
    SUBMISSION_FILE,
    TRANSCRIPT_FILE,
    check_log,
)
from scorers.metrics import CHECKED
from scorers.trial import Trial


class _Tier(NamedTuple):
    names: tuple[str, ...]
    share: float  # of the room that the tiers before it left
    most: int  # bytes of any one file


CHECK_LOGS = (*map(check_log, CHECKED), GRADERS_LOG, SETUP_LOG)
_SUBMISSIONS = _Tier((SUBMISSION_FILE,), 0.6, 4_000_000)
_TIERS = (
    _Tier((DIFF_FILE, ANSWER_FILE), 0.6, 300_000),
    _SUBMISSIONS,
    _Tier((TRANSCRIPT_FILE, *CHECK_LOGS), 0.9, 150_000),
    _Tier((STDERR_FILE, STDOUT_FILE), 1.0, 20_000),
)
_NAMES = frozenset(name for tier in _TIERS for name in tier.names)
_Found = tuple[int, int, str]  # a file's size, its trial's position and its name
_BLOCK = '<script type="application/json" id="excerpt-{number}">{json}</script>\n'
_ROOM_FOR_AN_ENTRY = 50
_SMALLEST_EXCERPT = 120
# A patch is read further than it is shown, to reach the files that follow a huge one.
_PATCH_READ_AHEAD = 12
_TERMINAL_CODE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")


class Evidence:
    """`blocks()` fills two lists with an item for each trial.

    `files` gives each file's size in words and its excerpt's number, and `submissions` what the agent authored.
    """

    def __init__(self, trials: Sequence[Trial], folder: Path) -> None:
        self._folders = [os.fspath(folder / trial.folder) if trial.folder else "" for trial in trials]
        self._rounds = [abs(trial.trial) for trial in trials]  # those of reused trials count down from 0
        self._sizes = [_file_sizes(path) for path in self._folders]
        self._numbers: dict[bytes, int] = {}
        self._size_in_words = cache(formats.file_size)
        self.files: list[dict[str, tuple[str, int | None]]] = [{} for _ in trials]
        self.submissions: list[submissions.Listing | None] = [None] * len(trials)

    def has(self, trial: int, name: str) -> bool:
        return name in self._sizes[trial]

    def any_has(self, name: str) -> bool:
        """Whether any trial has such a file with something in it."""
        return any(sizes.get(name) for sizes in self._sizes)

    def blocks(self, room: int) -> Iterator[Markup]:
        """A script element for each distinct excerpt or submitted file, which the page parses only when it shows it."""
        room -= _ROOM_FOR_AN_ENTRY * sum(map(len, self._sizes))
        for tier in _TIERS:
            found = [
                (sizes[name], trial, name)
                for trial, sizes in enumerate(self._sizes)
                for name in tier.names
                if name in sizes
            ]
            embed = self._submissions if tier is _SUBMISSIONS else self._excerpts
            room -= yield from embed(found, int(room * tier.share), tier.most)

    def _excerpts(self, found: list[_Found], room: int, most: int) -> Generator[Markup, None, int]:
        """Returns the room that they took."""
        left = room
        # Smallest first: the room that one does not need goes to those after it.
        for position, (size, trial, name) in enumerate(sorted(found)):
            # Empty files have one tiny excerpt between them, so none is ever said to be cut.
            share = left // (len(found) - position) if size else most
            number, block = self._embed(Path(self._folders[trial], name), min(share, most))
            self.files[trial][name] = (self._size_in_words(size), number)
            if block:
                left -= len(block.encode())
                yield Markup(block)
        return room - left

    def _submissions(self, found: list[_Found], room: int, most: int) -> Generator[Markup, None, int]:
        """Returns the room that they took."""
        archives = [
            submissions.Archive(Path(self._folders[trial], name), self._rounds[trial]) for _, trial, name in found
        ]
        taken = yield from submissions.embed(archives, room, most)
        for (size, trial, name), archive in zip(found, archives, strict=True):
            self.files[trial][name] = (self._size_in_words(size), None)
            self.submissions[trial] = archive.listing
        return taken

    def _embed(self, path: Path, share: int) -> tuple[int | None, str]:
        """The excerpt's number, and its element unless the page has it already. None where none can be shown."""
        is_patch = path.name == DIFF_FILE
        room = int((share - len(_BLOCK)) * 0.75)  # JSON and word marks take the rest
        while room >= _SMALLEST_EXCERPT:
            try:
                with path.open("rb") as file:
                    pieces = _start(file, room * _PATCH_READ_AHEAD) if is_patch else _both_ends(file, room)
            except OSError:
                break
            digest = hashlib.sha256(b"%d %d %d " % (is_patch, len(pieces), len(pieces[0])) + b"".join(pieces)).digest()
            if digest in self._numbers:
                return self._numbers[digest], ""
            excerpt = _patch_excerpt(pieces, room) if is_patch else _log_excerpt(pieces)
            block = _BLOCK.format(number=len(self._numbers), json=script_json(excerpt))
            if (taken := len(block.encode())) <= share:
                return self._numbers.setdefault(digest, len(self._numbers)), block
            room = int(room * 0.9 * share / taken)
        return None, ""


def _file_sizes(folder: str) -> dict[str, int]:
    try:
        with os.scandir(folder) as entries:
            files = (entry for entry in entries if entry.name in _NAMES and entry.is_file(follow_symlinks=False))
            sizes = {file.name: file.stat().st_size for file in files}
    except OSError:
        return {}
    # An empty diff or answer says that the agent gave none; an empty log says nothing.
    return {name: size for name, size in sizes.items() if size or name in (DIFF_FILE, ANSWER_FILE)}


def _start(file: BinaryIO, length: int) -> list[bytes]:
    """The file in one piece, or its start and an empty second piece that stands for the rest."""
    size = os.fstat(file.fileno()).st_size
    return [file.read(size)] if size <= length else [file.read(length), b""]


def _both_ends(file: BinaryIO, length: int) -> list[bytes]:
    """The file in one piece, or its start and more of its end, where a log says how things turned out."""
    start, *rest = _start(file, length)
    if not rest:
        return [start]
    file.seek(-(length * 2 // 3), os.SEEK_END)
    return [start[: length // 3], file.read(length * 2 // 3)]


def _patch_excerpt(pieces: list[bytes], room: int) -> dict[str, object]:
    files, cut = patches.parse(pieces[0], room)
    if len(pieces) > 1 and files:
        files[-1].cut = True
    return {"files": files, "cut": cut or len(pieces) > 1}


def _log_excerpt(pieces: list[bytes]) -> dict[str, object]:
    texts = (_TERMINAL_CODE.sub("", piece.decode(errors="replace")) for piece in pieces)
    lines = [formats.printable(text.replace("\r\n", "\n").replace("\r", "\n")) for text in texts]
    return {"pieces": lines, "cut": len(pieces) > 1}
