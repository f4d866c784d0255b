"""Reads JSON that a CLI wrote, whatever its size or shape."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pipelines.system.settings import read_settings

LONGEST_LINE = 4 << 20
LARGEST_NUMBER = 1e15


class Json:
    """A JSON value in which what is missing, or of another type than expected, reads as empty."""

    __slots__ = ("value",)

    def __init__(self, value: object = None) -> None:
        self.value = value

    @classmethod
    def parse(cls, text: str) -> "Json":
        try:
            return cls(json.loads(text))
        except (ValueError, RecursionError):
            return cls()

    @classmethod
    def load(cls, file: Path) -> "Json":
        return cls.parse(file.read_text(errors="replace")) if file.is_file() else cls()

    @classmethod
    def load_settings(cls, file: Path) -> "Json":
        """A user's settings file, which may have comments."""
        return cls(read_settings(file) if file.is_file() else None)

    def __getitem__(self, key: str) -> "Json":
        return Json(self.value.get(key) if isinstance(self.value, dict) else None)

    def __iter__(self) -> Iterator["Json"]:
        return map(Json, self.value if isinstance(self.value, list) else ())

    def __bool__(self) -> bool:
        return bool(self.value)

    def __str__(self) -> str:
        text = self.value if isinstance(self.value, str) else json.dumps(self.value, ensure_ascii=False)
        return "" if self.value is None else text.encode(errors="replace").decode()  # JSON allows lone surrogates

    @property
    def text(self) -> str:
        return str(self) if isinstance(self.value, str) else ""

    @property
    def number(self) -> float:
        return self.value if isinstance(self.value, int | float) and 0 <= self.value < LARGEST_NUMBER else 0

    @property
    def count(self) -> int:
        return int(self.number)

    def items(self) -> list[tuple[str, "Json"]]:
        return [(key, Json(value)) for key, value in self.value.items()] if isinstance(self.value, dict) else []

    @property
    def fields(self) -> dict[str, Any]:
        return dict(self.value) if isinstance(self.value, dict) else {}

    def only(self, *keys: str) -> dict[str, object]:
        return {key: item.value for key, item in self.items() if key in keys}

    def leaves(self, name: str = "") -> Iterator[tuple[str, str]]:
        """Every string, with the key that it stands under."""
        if self.text:
            yield name, self.text
        for key, item in [*self.items(), *((name, item) for item in self)]:
            yield from item.leaves(key)


class GrowingFile:
    """Each reading goes on from where the last one ended."""

    def __init__(self, file: Path) -> None:
        self.file, self.position, self.overlong = file, 0, False

    def new_lines(self, *, is_whole: bool = False) -> Iterator[str]:
        """Leaves out a line too long to hold, and a link or pipe that an agent put in the file's place."""
        if self.file.is_symlink() or not self.file.is_file():
            return
        with self.file.open("rb") as reader:
            reader.seek(self.position)
            while piece := reader.readline(LONGEST_LINE):
                ended = piece.endswith(b"\n")
                cut = len(piece) == LONGEST_LINE and not ended
                if not (ended or cut or is_whole):
                    return  # the rest of it is still to be written
                self.position += len(piece)
                was_cut, self.overlong = self.overlong, cut
                if not (was_cut or cut):
                    yield piece.decode(errors="replace")

    def new_events(self, *, is_whole: bool = False) -> Iterator[Json]:
        return filter(None, (Json.parse(line) for line in self.new_lines(is_whole=is_whole) if line.startswith("{")))


def lines(file: Path) -> Iterator[str]:
    return GrowingFile(file).new_lines(is_whole=True)


def events(file: Path) -> Iterator[Json]:
    return GrowingFile(file).new_events(is_whole=True)
