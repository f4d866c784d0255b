"""Marks a paid agent run as not yet scored, so that an interruption during the checks wastes nothing."""

from pathlib import Path

from msgspec import Struct

from pipelines.agents import AgentRun
from pipelines.store import migrations
from pipelines.system.files import decode, encode, write_atomically
from scorers.layout import SUBMISSION_FILE, UNSCORED_RECORD
from scorers.trial import TrialKey


class Checkpoint(Struct):
    key: TrialKey
    run: AgentRun
    started_at: str
    files: str = SUBMISSION_FILE  # in the trial's folder


def save(checkpoint: Checkpoint, folder: Path) -> None:
    write_atomically(folder / UNSCORED_RECORD, encode(checkpoint))


def load(folder: Path) -> Checkpoint | None:
    file = folder / UNSCORED_RECORD
    return decode(file, Checkpoint, migrations.unscored) if file.exists() else None


def discard(folder: Path) -> None:
    (folder / UNSCORED_RECORD).unlink(missing_ok=True)
