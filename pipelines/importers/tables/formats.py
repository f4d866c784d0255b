"""CSV, TSV, JSON Lines and Parquet into one grid of text, so that a name such as `off` or `3.10` stays as typed."""

import csv
import glob
import io
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd

from pipelines.errors import InputError
from pipelines.importers.tables.headers import Renamed, is_header
from scorers.design import MAX_TRIALS

MOST_BYTES = 100_000_000
MOST_ROWS = MAX_TRIALS
MOST_TITLE_LINES = 30
SPARE_COLUMNS = 8
SEPARATORS = ",;\t|"
TOO_MANY_ROWS = f"it has more than {MOST_ROWS:,} rows. Keep only the arms and cases to compare."


@dataclass(frozen=True)
class Grid:
    headers: list[str]
    cells: pd.DataFrame  # text, with columns numbered from 0; the index is each row's number in the file
    separator: str | None = None  # None for the formats whose numbers have one spelling


def read_grid(path: Path, renamed: Renamed) -> Grid:
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods", ".numbers"):
        raise InputError("it is a spreadsheet. Save the sheet as CSV (UTF-8).")
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"it is larger than {MOST_BYTES // 10**6} MB. Keep only the columns that are needed.")
        if suffix in (".parquet", ".pq"):
            return _parquet(path)
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"it cannot be read ({error.strerror}). Give the path of a table of trials.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"it is not UTF-8 text (at byte {error.start}). Save it as UTF-8.") from error
    if "\0" in text:
        raise InputError("it holds zero bytes, so it is not UTF-8 text. Save it as UTF-8.")
    if not text.strip():
        raise InputError("it is empty. Give a table with one row for each trial.")
    return _json(text) if suffix in (".jsonl", ".ndjson", ".json") else _delimited(text, renamed)


def _delimited(text: str, renamed: Renamed) -> Grid:
    lines = text.split("\n", MOST_TITLE_LINES)
    start, separator = _find_header(lines[:MOST_TITLE_LINES], renamed)
    body = "\n".join(lines[start:])
    width = len(_split(lines[start], separator))
    try:
        # Spare columns catch the cells of a row that is too long, which pandas would drop or take for an index.
        cells = pd.read_csv(
            io.StringIO(body),
            sep=separator,
            names=range(width + SPARE_COLUMNS),
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            nrows=MOST_ROWS + 2,
        )
    except pd.errors.ParserError as error:
        raise InputError(f"it is not valid CSV ({str(error).strip()}). Check its quotes and separators.") from error
    if len(cells) > MOST_ROWS + 1:
        raise InputError(TOO_MANY_ROWS)
    cells.index += start + 1
    surplus = cells.iloc[:, width:].apply(lambda column: column.str.strip() != "").any(axis=1)
    if surplus.any():
        raise InputError(
            f"row {surplus.idxmax()} has more cells than the header. Put quotes around any value with {separator!r}."
        )
    return Grid([header.strip() for header in cells.iloc[0, :width]], cells.iloc[1:, :width], separator)


def _find_header(lines: list[str], renamed: Renamed) -> tuple[int, str]:
    """The first line with an arm column; failing that, the widest, so that the error can list its columns."""
    splits = {(at, mark): _split(line, mark) for at, line in enumerate(lines) for mark in SEPARATORS}
    filled = {place: sum(map(bool, cells)) for place, cells in splits.items()}
    headers = (place for place, cells in splits.items() if filled[place] > 1 and is_header(cells, renamed))
    return next(headers, None) or max(filled, key=filled.__getitem__)


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True), [])


def _json(text: str) -> Grid:
    """One object a line, or one list of objects."""
    if text.lstrip().startswith("["):
        records = dict(enumerate(_parse_json(text, 1), 1))
    else:
        records = {at: _parse_json(line, at) for at, line in enumerate(text.split("\n"), 1) if line.strip()}
    if len(records) > MOST_ROWS:
        raise InputError(TOO_MANY_ROWS)
    for number, record in records.items():
        if not isinstance(record, dict):
            raise InputError(f"row {number} is not a JSON object. Write each trial as one.")
    return _as_text(pd.DataFrame(list(records.values()), index=list(records), dtype=object))


def _parse_json(text: str, line: int) -> Any:
    try:
        return json.loads(text, parse_float=str, parse_int=str, parse_constant=str)
    except json.JSONDecodeError as error:
        where = line + error.lineno - 1
        raise InputError(f"line {where} is not JSON ({error.msg}). Write one object a line.") from error
    except RecursionError as error:
        raise InputError(f"line {line} is nested too deeply. Write each trial as a flat object.") from error


def _parquet(path: Path) -> Grid:
    query = f"SELECT COLUMNS(*)::VARCHAR FROM read_parquet(?, hive_partitioning = false) LIMIT {MOST_ROWS + 1}"
    try:
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
            cells = connection.execute(query, [glob.escape(str(path.resolve()))]).df()
    except duckdb.Error as error:
        raise InputError(f"it is not readable Parquet ({str(error).splitlines()[0]}). Export it again.") from error
    if len(cells) > MOST_ROWS:
        raise InputError(TOO_MANY_ROWS)
    cells.index += 1
    return _as_text(cells)


def _as_text(cells: pd.DataFrame) -> Grid:
    text = cells.astype(object).where(cells.notna(), "").astype(str)
    return Grid([str(header).strip() for header in cells.columns], text.set_axis(range(cells.shape[1]), axis=1))
