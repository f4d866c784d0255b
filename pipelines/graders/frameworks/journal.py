"""Reads the journal to which the Python and Node hooks append a line of JSON as each thing happens."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from pipelines.graders.frameworks.files import Tree, lines_of
from pipelines.graders.frameworks.results import Outcome, TestResult, TestRun


class Started(msgspec.Struct, tag="started"):
    framework: str


class Test(msgspec.Struct, tag="test"):
    """The last line with a key holds."""

    key: str
    path: str
    name: str
    outcome: Outcome
    excused: bool = False


class File(msgspec.Struct, tag="file"):
    """Written before a file loads too, so that one which ends the process stays unloaded."""

    key: str
    path: str
    loaded: bool


def read(folder: Path, tree: Tree) -> list[TestRun]:
    frameworks: set[str] = set()
    tests: dict[str, Test] = {}
    files: dict[str, File] = {}
    for event in _events(folder / "journal"):
        match event:
            case Started():
                frameworks.add(event.framework)
            case Test():
                tests[event.key] = event
            case File():
                files[event.key] = event
    results = [_result(test, tree) for test in tests.values()]
    unloaded = [path for file in files.values() if not file.loaded and (path := tree.relative(file.path))]
    return [TestRun(sorted(frameworks), results, unloaded)] if frameworks else []


def _events(journal: Path) -> Iterator[Started | Test | File]:
    decoder = msgspec.json.Decoder(Started | Test | File)
    for line in lines_of(journal):
        try:
            yield decoder.decode(line)
        except (msgspec.DecodeError, RecursionError):
            continue


def _result(test: Test, tree: Tree) -> TestResult:
    file = tree.relative(test.path) if test.path else None
    name = "::".join(filter(None, [file or Path(test.path).name, test.name]))
    return TestResult(name, test.outcome, file, test.excused and test.outcome == "skipped")
