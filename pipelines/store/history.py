"""The DuckDB history. leverlab holds the file only for moments, and never waits for it."""

import contextlib
import glob
import os
from collections.abc import Iterator
from pathlib import Path
from string import Template

import duckdb

from pipelines.store.migrations import FORMAT_VERSION
from scorers.layout import HISTORY_FILE, JOURNAL_FILE, MARKER_FILE

SCHEMA = Template(Path(__file__).with_name("schema.sql").read_text(encoding="utf-8"))
OFFLINE: dict[str, str | bool | int | float | list[str]] = {"autoinstall_known_extensions": False}
FOLD = "INSERT INTO stored.lines SELECT * FROM stored.unfolded"


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def schema_for(out: Path) -> str:
    """A view can take no parameter, so the paths stand in it as literals."""
    folder = glob.escape(str(out))
    return SCHEMA.substitute(
        version=FORMAT_VERSION,
        journals=literal(f"{folder}/*/*/{JOURNAL_FILE}"),
        marker_file=literal(f"{folder}/{MARKER_FILE}*"),
        marker=literal((out / MARKER_FILE).read_text(encoding="utf-8")),
    )


def fold(out: Path) -> None:
    """Copy what the journals have gained into the file, unless someone holds it: its views then cover the rest."""
    file = out / HISTORY_FILE
    # A new file gets its name only once it is whole.
    target = file if file.exists() else out / f".{HISTORY_FILE}.{os.getpid()}"
    with contextlib.suppress(duckdb.IOException, duckdb.ConnectionException, duckdb.TransactionException):
        with duckdb.connect(target, config=OFFLINE | {"storage_compatibility_version": "v1.0.0"}) as history:
            history.execute(f"BEGIN; {schema_for(out)}; {FOLD}; COMMIT")
        if target != file and not file.exists():
            target.replace(file)
    if target != file:
        target.unlink(missing_ok=True)


@contextlib.contextmanager
def snapshot(out: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    """The whole history in memory, so that a query neither changes nor locks anything."""
    with duckdb.connect(config=OFFLINE | {"temp_directory": ""}) as history:
        history.execute(schema_for(out))
        # The file also knows experiments whose folders were deleted. If it is held, the journals must do.
        with contextlib.suppress(duckdb.Error):
            history.execute(f"ATTACH {literal(str(out / HISTORY_FILE))} AS kept (READ_ONLY)")
            history.execute("INSERT INTO stored.lines SELECT * FROM kept.stored.lines; DETACH kept")
        history.execute(FOLD)
        history.execute("CREATE OR REPLACE VIEW stored.everything AS SELECT * FROM stored.lines")
        yield history
