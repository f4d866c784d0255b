"""Questions about the user's files. Where `pathlib` would raise, as in another user's home, the answer is no."""

import os
from pathlib import Path

is_file, is_folder, is_link = os.path.isfile, os.path.isdir, os.path.islink


def is_readable(file: Path | str) -> bool:
    return is_file(file) and os.access(file, os.R_OK)


def is_program(file: Path | str) -> bool:
    return is_file(file) and os.access(file, os.X_OK)


def listing(folder: Path | str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []


def changed(path: Path | str) -> int:
    """When, so that what was learnt from it can be cached."""
    try:
        return Path(path).stat().st_ctime_ns
    except OSError:
        return 0
