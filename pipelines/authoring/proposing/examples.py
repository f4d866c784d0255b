"""Collects a function's examples from tests, doctests, documents and tables."""

import ast
import csv
import io
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import Any

import msgspec

from conf.schema import UNCONFIRMED
from pipelines.authoring.proposing.drafts import Draft, drafted
from pipelines.authoring.proposing.python_examples import example, in_block
from pipelines.authoring.snapshots import TEST_MATERIAL, Snapshot
from pipelines.authoring.syntax import parse

SHOWN_CALL = re.compile(
    r"^[ \t]*>>> (?P<asked>.+)\n[ \t]*(?P<said>(?!>>>).*)"
    r"|^[ \t]*(?P<call>[\w.]+\(.*\))[ \t]*(?:#[ \t]*(?:=>|->|→|returns)?|==)(?P<remark>.+)",
    re.M,
)
TABLES = (".json", ".jsonl", ".csv")


class Row(msgspec.Struct):
    input: Any = msgspec.UNSET
    args: list[Any] = []
    kwargs: dict[str, Any] = {}
    expected: Any = UNCONFIRMED
    why: str = ""
    adversarial: bool = False


def expression(text: str) -> ast.expr | None:
    tree = parse(text.strip())
    return tree.body[0].value if tree and tree.body and isinstance(tree.body[0], ast.Expr) else None


def in_text(text: str, names: Sequence[str], path: str) -> Iterator[Draft]:
    line, position = 1, 0
    for match in SHOWN_CALL.finditer(text):
        line, position = line + text.count("\n", position, match.start()), match.start()
        if call := expression(match["asked"] or match["call"]):
            yield from example(call, expression(match["said"] or match["remark"] or ""), names, f"{path}:{line}")


def in_table(text: str, path: str) -> list[Draft]:
    """Rows with `input` (or `args`) and `expected`. Raises `ValueError` or `csv.Error` for anything else."""
    suffix = PurePosixPath(path).suffix.lower()
    if suffix == ".csv":
        cells = csv.DictReader(io.StringIO(text))
        records = [{str(key).strip().lower(): cell for key, cell in row.items()} for row in cells]
        # A cell does not say whether 12 is a number or text, so its answer is not taken on trust.
        rows = [Row(input=one["input"], why=f"it says {one.get('expected')}") for one in records if "input" in one]
    elif suffix == ".jsonl":
        rows = msgspec.json.Decoder(Row).decode_lines(text)
    else:
        rows = msgspec.json.decode(text, type=list[Row])
    drafts = []
    for number, row in enumerate(rows, start=1):
        if row.input is not msgspec.UNSET or row.args or row.kwargs:
            args = row.args if row.input is msgspec.UNSET else [row.input]
            for draft in drafted(args, row.kwargs, row.expected, f"{path} row {number} {row.why}".strip()):
                draft.adversarial |= row.adversarial
                drafts.append(draft)
    return drafts


def examples(files: Snapshot, names: Sequence[str]) -> Iterator[Draft]:
    tests = []
    for path in sorted({path for name in names for path in files.mentioning(name, "*.py", "*.md", "*.rst", "*.txt")}):
        text = files.text(path)
        if path.endswith(".py") and TEST_MATERIAL.match_file(path) and (tree := parse(text)):
            tests.append(text)
            yield from in_block(tree.body, {}, names, path)
        yield from in_text(text, names, path)
    for path in TEST_MATERIAL.match_files(path for path in files.paths if path.endswith(TABLES)):
        file = PurePosixPath(path)
        if any(name in file.stem for name in names) or any(file.name in text for text in tests):
            try:
                yield from in_table(files.text(path), path)
            except (ValueError, csv.Error, msgspec.DecodeError):  # a fixture of some other shape
                continue
