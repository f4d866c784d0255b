"""Temporary folders that a later run clears if their owner is killed."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pipelines.system.files import remove

PREFIX = "leverlab-"
MARK = "locked"  # made once the folder is, so that one whose owner is only about to lock it is left alone


@contextmanager
def locked(folder: Path, flags: int = 0) -> Iterator[None]:
    """The folder itself: to try a lock file would create it, perhaps just as the owner is clearing up."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | flags)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def temporary_root() -> Iterator[Path]:
    for mark in Path(tempfile.gettempdir()).glob(f"{PREFIX}*/{MARK}"):
        with suppress(OSError), locked(mark.parent, fcntl.LOCK_NB):
            remove(mark.parent)
    root = Path(tempfile.mkdtemp(prefix=PREFIX)).resolve()
    with locked(root):
        (root / MARK).touch()
        try:
            yield root
        finally:
            remove(root)
