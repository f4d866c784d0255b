"""Excel: each sheet's name and rows. Numbers are as stored, not as formatted."""

from collections.abc import Iterator
from datetime import datetime, time
from itertools import groupby
from typing import IO, Any, NamedTuple

from openpyxl import Workbook, load_workbook


class Books(NamedTuple):
    """openpyxl loads either the formulas or their cached values."""

    formulas: Workbook
    values: Workbook


def load(stream: IO[bytes]) -> Books:
    return Books(load_workbook(stream), load_workbook(stream, data_only=True))


def lines(books: Books) -> Iterator[str]:
    for sheet, cached in zip(books.formulas.worksheets, books.values.worksheets, strict=True):
        yield f"[sheet] {sheet.title}"
        yield from margin("header", sheet.oddHeader)
        # `iter_rows` would make every empty cell up to the furthest one.
        cells = [cell for _, cell in sorted(sheet._cells.items())]
        filled = [cell for cell in cells if cell.value is not None]
        first = min((cell.column for cell in filled), default=1)
        for number, row in groupby(filled, key=lambda cell: cell.row):
            texts = {cell.column: shown(cell, cached.cell(number, cell.column).value) for cell in row}
            yield " | ".join(texts.get(column, "") for column in range(first, max(texts) + 1))
        yield from (f"[comment on {cell.coordinate}] {cell.comment.text}" for cell in cells if cell.comment)
        yield from margin("footer", sheet.oddFooter)


def margin(label: str, item: Any) -> Iterator[str]:
    if texts := [part.text for part in (item.left, item.center, item.right) if part.text]:
        yield f"[{label}] {' | '.join(texts)}"


def shown(cell: Any, value: object) -> str:
    if cell.data_type == "f" and not value:
        formula = str(getattr(cell.value, "text", cell.value))
        return formula if value is None else f"{value} ({formula})"  # XlsxWriter caches 0 for every formula
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return f"{value:.15g}" if isinstance(value, float) else str(value).replace("\n", " ")
