"""A script that turns the document on its standard input into text, under limits of size, memory and time.

It loads a format's module by path, so that it starts without importing the rest of leverlab.
"""

import io
import resource
import runpy
import sys
import zipfile
from enum import IntEnum
from pathlib import Path
from typing import NoReturn

FORMATS = {".docx": "word.py", ".pptx": "slides.py", ".xlsx": "sheets.py", ".pdf": "pdf.py"}


class Outcome(IntEnum):
    READ = 0
    NO_TEXT = 10
    INVALID = 11
    TOO_LARGE = 12


def give_up(outcome: Outcome, reason: object) -> NoReturn:
    print(" ".join(str(reason).split()), file=sys.stderr)
    sys.exit(outcome)


def is_limit(error: BaseException | None) -> bool:
    """Libraries wrap these in errors of their own, and lxml reports its limits as faults of syntax."""
    if error is None:
        return False
    return (
        isinstance(error, MemoryError | RecursionError)
        or type(error).__name__ in ("LimitReachedError", "DecompressionBombError")
        or getattr(error, "code", None) in (2, 114)  # libxml2's "no memory" and "resource limit"
        or is_limit(error.__context__)
    )


def unpacked_size(stream: io.BytesIO) -> int:
    with zipfile.ZipFile(stream) as archive:
        return sum(member.file_size for member in archive.infolist())


def main(suffix: str, most_bytes: int, most_memory: int, most_seconds: int) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (most_seconds, most_seconds + 1))
    if sys.platform == "linux":  # macOS does not enforce it
        resource.setrlimit(resource.RLIMIT_AS, (most_memory, most_memory))
    sys.modules["numpy"] = None  # type: ignore[assignment]  # openpyxl would load it, which reserves memory for each core
    module = runpy.run_path(str(Path(__file__).with_name(FORMATS[suffix])))
    stream, document, size = io.BytesIO(sys.stdin.buffer.read()), None, 0
    try:
        if suffix != ".pdf" and unpacked_size(stream) > most_memory // 4:
            give_up(Outcome.TOO_LARGE, f"it unpacks to more than {most_memory >> 22} MiB")
        document = module["load"](stream)
        for line in module["lines"](document):
            size += sys.stdout.buffer.write(f"{line}\n".encode(errors="replace"))
            if size > most_bytes:
                give_up(Outcome.TOO_LARGE, f"its text is longer than {most_bytes >> 20} MiB")
    except Exception as error:
        if is_limit(error):
            give_up(Outcome.TOO_LARGE, str(error) or f"it needs more than {most_memory >> 20} MiB of memory")
        if isinstance(error, PermissionError):
            give_up(Outcome.NO_TEXT, error)
        if document is None or isinstance(error, module.get("INVALID", ())):
            give_up(Outcome.INVALID, error)
        raise  # it opened, so the fault may be ours
    if suffix == ".pdf" and not size:
        give_up(Outcome.NO_TEXT, "its pages are blank, or pictures")


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
