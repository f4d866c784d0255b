"""The one owner of the results folder's layout."""

import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock
from msgspec import Struct

from pipelines.errors import InputError
from pipelines.files import decode, encode, slug, write_atomically
from pipelines.store.experiment import RESULT_FILE, Experiment
from pipelines.store.journal import JOURNAL_FILE

FORMAT_VERSION = 1
MARKER_FILE = "format.json"
HISTORY_FILE = "history.duckdb"


class Marker(Struct):
    schema: int
    id: str = ""


class Store:
    """Making one writes nothing; the folder appears with its first experiment."""

    def __init__(self, out: Path) -> None:
        self.out = out
        if self.exists and (version := decode(out / MARKER_FILE, Marker).schema) > FORMAT_VERSION:
            raise InputError(
                f"{out} was written by a newer leverlab (schema {version}; this one reads {FORMAT_VERSION}). "
                "Upgrade leverlab, or choose another results folder."
            )

    @property
    def exists(self) -> bool:
        return (self.out / MARKER_FILE).is_file()

    def create(self) -> None:
        try:
            # A folder that holds the user's own files keeps them visible to git.
            shared = self.out.is_dir() and not self.exists and any(self.out.iterdir())
            self.out.mkdir(parents=True, exist_ok=True)
            with FileLock(self.out / ".lock"):
                if not (ignore := self.out / ".gitignore").exists():
                    ours = (".gitignore", ".lock", MARKER_FILE, "history.*", "experiments/", "sweeps/")
                    ignore.write_text("".join(f"/{name}\n" for name in ours) if shared else "*\n")
                if not self.exists:
                    write_atomically(self.out / MARKER_FILE, encode(Marker(FORMAT_VERSION, secrets.token_hex(8))))
        except OSError as error:
            raise InputError(f"out: cannot write to {self.out} ({error.strerror}). Choose another folder.") from None

    def new_folder(self, kind: str, name: str) -> Path:
        self.create()
        stamp = datetime.now(UTC).strftime("%Y%m%d-%H%M%S")
        folder = self.out / kind / f"{stamp}-{slug(name)[:24].strip('-')}-{secrets.token_hex(2)}"
        folder.mkdir(parents=True)
        return folder

    def new_experiment(self, name: str) -> Experiment:
        return Experiment(self.new_folder("experiments", name))

    def experiments(self) -> list[Experiment]:
        """Oldest first."""
        found = [Experiment(journal.parent) for journal in self.out.glob(f"experiments/*/{JOURNAL_FILE}")]
        return sorted(found, key=lambda experiment: (experiment.started_at, experiment.id))

    def find(self, wanted: str) -> Experiment:
        """By its id, a part of that which no other has, or "last"."""
        if not (experiments := self.experiments()):
            raise InputError(f"there is no experiment in {self.out}. Run one, or name the results folder with out.")
        if wanted == "last":
            return experiments[-1]
        matches = [one for one in experiments if one.id == wanted] or [one for one in experiments if wanted in one.id]
        if len(matches) != 1:
            latest = ", ".join(experiment.id for experiment in (matches or experiments)[-3:])
            problem = "several experiments match" if matches else "there is no experiment"
            raise InputError(f"{problem} {wanted!r} in {self.out}. Name one, such as: last, {latest}.")
        return matches[0]

    def find_sweep(self, wanted: str) -> Path | None:
        return next(
            (file.parent for file in self.out.glob(f"sweeps/*/{RESULT_FILE}") if file.parent.name == wanted), None
        )

    def fold(self) -> None:
        from pipelines.store import history

        history.fold(self.out)

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[dict[str, Any]]:
        """Rows by column name; none where there is no history yet."""
        if not self.exists:
            return []
        from pipelines.store import history

        with history.snapshot(self.out) as connection:
            cursor = connection.execute(sql, parameters)
            names = [column[0] for column in cursor.description]
            return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]
