"""Sees an instructions file, or other text for the model, reach it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from pipelines.agents.watching import Call, Listing, Watch, sign_of


@dataclass(kw_only=True)
class InstructionsWatch(Watch):
    path: str
    loads_nested: bool  # the CLI sends a folder's file once the agent reads a file there
    sees_use = True

    def fault(self, listing: Listing) -> str:
        return "Set lever.path to a file that this CLI reads in your repository."

    def is_used_by(self, call: Call) -> bool:
        request = str(call.arguments)
        if call.kind == "read" and self.loads_nested and f"{PurePosixPath(self.path).parent}/" in request:
            return True
        return call.kind in ("read", "shell") and self.path in request


def text_of(file: Path) -> str:
    return file.read_text(encoding="utf-8-sig", errors="replace")


def without_lines(content: bytes, spans: Iterable[Sequence[int]]) -> bytes:
    gone = {number for start, end in spans for number in range(start, end)}
    return b"".join(line for number, line in enumerate(content.splitlines(keepends=True)) if number not in gone)


def leave_out_lines(file: Path, spans: Sequence[Sequence[int]]) -> None:
    if spans:
        file.chmod(0o644)
        file.write_bytes(without_lines(file.read_bytes(), spans))


def watch_instructions(path: str, text: str, *, is_root: bool, loads_nested: bool) -> Watch:
    return InstructionsWatch(
        label=f"the instructions in {path}",
        path=path,
        sign=sign_of(text),
        needs_sign=is_root,
        acts_when_sent=True,
        loads_nested=loads_nested,
    )


def watch_text(label: str, text: str) -> Watch:
    return Watch(label=label, sign=sign_of(text), acts_when_sent=True)
