"""Paths inside a workspace, relative to its root."""

from pathlib import PurePosixPath


def upwards(*folders: str) -> list[str]:
    """Each folder, then those above it as far as `.`, with none twice."""
    paths = map(PurePosixPath, folders)
    return list(dict.fromkeys(str(one) for path in paths for one in (path, *path.parents)))
