"""Keeps a finished agent run until it is scored, so that an interruption during the checks wastes nothing."""

import os
import tarfile
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from pipelines.agents import AgentRun
from pipelines.store import migrations
from pipelines.system.files import decode, encode, open_archive, write_atomically
from pipelines.workspaces.slots import Slot
from pipelines.workspaces.tree import clear, make_way, real_parent
from scorers.layout import UNSCORED_FILES, UNSCORED_RECORD
from scorers.trial import TrialKey

MAX_BYPRODUCT_BYTES = 200 << 20  # past this, installed packages and build output are left to be made again


class Checkpoint(Struct):
    key: TrialKey
    run: AgentRun
    started_at: str


def save(checkpoint: Checkpoint, slot: Slot, changes: Sequence[str], authored: Sequence[str], folder: Path) -> None:
    root = slot.workspace
    paths = [path for path in changes if ".git" not in path.split("/")]
    present = {path for path in paths if real_parent(root, path) and os.path.lexists(root / path)}
    if sum((root / path).lstat().st_size for path in present) > MAX_BYPRODUCT_BYTES:
        paths = list(authored)
    with (folder / UNSCORED_FILES).open("wb") as stream:
        with tarfile.open(fileobj=stream, mode="w") as tar:
            for path in paths:
                if path not in present:
                    tar.addfile(deletion(path))
                elif (root / path).is_symlink() or os.access(root / path, os.R_OK):
                    tar.inodes.clear()  # type: ignore[attr-defined]  # no hard links: each file stands alone
                    tar.add(root / path, arcname=path, recursive=False)
        stream.flush()
        os.fsync(stream.fileno())
    write_atomically(folder / UNSCORED_RECORD, encode(checkpoint))


def deletion(path: str) -> tarfile.TarInfo:
    """A character device marks a deleted path, as in an overlay file system."""
    member = tarfile.TarInfo(path)
    member.type = tarfile.CHRTYPE
    return member


def load(folder: Path) -> Checkpoint | None:
    return (
        decode(folder / UNSCORED_RECORD, Checkpoint, migrations.unscored)
        if (folder / UNSCORED_RECORD).exists()
        else None
    )


def replay(folder: Path, workspace: Path) -> None:
    """Make a fresh workspace what the agent left."""
    with (folder / UNSCORED_FILES).open("rb") as stream, open_archive(stream) as tar:
        for member in tar:
            target = workspace / member.name
            if member.isdev():
                clear(workspace, member.name)
            elif not (member.isdir() and target.is_dir() and not target.is_symlink()):
                make_way(workspace, member.name)
                tar.extract(member, workspace)


def discard(folder: Path) -> None:
    for name in (UNSCORED_RECORD, UNSCORED_FILES):
        (folder / name).unlink(missing_ok=True)
