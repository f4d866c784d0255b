"""A query's rows as a table, JSON or CSV."""

import csv
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import islice
from typing import Any, TextIO

import msgspec

from reports.formats import shorten
from scorers.wording import counted

Rows = Iterable[Sequence[Any]]

TABLE_ROWS = 1000
TABLE_CELL = 80
FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
ENCODER = msgspec.json.Encoder(decimal_format="number", enc_hook=str)


def write_json(names: Sequence[str], rows: Rows, stream: TextIO) -> None:
    keys = [name if name not in names[:index] else f"{name}_{index}" for index, name in enumerate(names)]
    stream.write("[")
    for index, row in enumerate(rows):
        stream.write((",\n " if index else "") + ENCODER.encode(dict(zip(keys, row, strict=True))).decode())
    stream.write("]\n")


def as_text(value: Any) -> str:
    return ENCODER.encode(value).decode() if isinstance(value, bool | list | dict) else str(value)


def write_csv(names: Sequence[str], rows: Rows, stream: TextIO) -> None:
    def cell(value: Any) -> str:
        text = "" if value is None else as_text(value)
        return f"'{text}" if not is_number(value) and FORMULA.match(text) else text

    writer = csv.writer(stream)
    writer.writerow(map(cell, names))
    writer.writerows(map(cell, row) for row in rows)


def is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def write_table(names: Sequence[str], rows: Rows, stream: TextIO) -> None:
    def cell(value: Any) -> str:
        text = "NULL" if value is None else f"{value:.6g}" if isinstance(value, float) else as_text(value)
        text = "".join(character if character.isprintable() else " " for character in text[: TABLE_CELL + 1])
        return shorten(text, TABLE_CELL)

    shown = list(islice(rows := iter(rows), TABLE_ROWS))
    columns = []
    for index, name in enumerate(names):
        cells = [cell(name), *(cell(row[index]) for row in shown)]
        width = max(map(len, cells))
        align = str.rjust if any(is_number(row[index]) for row in shown) else str.ljust
        columns.append([align(text, width) for text in (cells[0], "─" * width, *cells[1:])])
    stream.writelines("  ".join(line).rstrip() + "\n" for line in zip(*columns, strict=True))
    more = sum(1 for _ in rows)
    stream.write(
        f"({len(shown)} of {len(shown) + more} rows; --csv prints all)\n"
        if more
        else f"({counted(len(shown), 'row')})\n"
    )
