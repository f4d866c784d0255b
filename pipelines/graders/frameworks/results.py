"""The results of a test command, and the ids that make them comparable between runs."""

import re
from collections import Counter
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from pipelines.graders.frameworks.files import Tree

Outcome = Literal["passed", "failed", "skipped", "listed"]

# How Python, Go and Java print an object that has no text of its own.
ADDRESS = re.compile(r"(?<= at )0x[0-9a-f]{6,}|\b0xc[0-9a-f]{9}\b|(?<=[\w;]@)[0-9a-f]{5,8}\b(?![.\w])")


class TestResult(Struct, frozen=True):
    __test__ = False

    id: str
    """Unique in the run, and the same in another workspace, in another order, and after unrelated edits."""
    outcome: Outcome
    """`listed`: collected or begun, but it never ended."""
    file: str | None
    """The file that defines the test, relative to the workspace."""
    excused: bool = False
    """The test itself declares this skip or expected failure, and not the code under test."""


class TestRun(Struct):
    __test__ = False

    frameworks: list[str]
    tests: list[TestResult]
    unloaded: list[str]
    """Test files, Go package folders and Rust targets that did not load or compile, or that other code skipped."""


def merged(runs: list[TestRun], tree: Tree) -> TestRun:
    """One run. Tests of one name get ordinals in the order given, which readers keep to that of their declaration."""
    seen: Counter[str] = Counter()
    tests: dict[str, TestResult] = {}
    for test in (test for run in runs for test in run.tests):
        unique = name = ADDRESS.sub("…", tree.without_root(test.id))
        while unique in tests:
            seen[name] += 1
            unique = f"{name} #{seen[name] + 1}"
        tests[unique] = replace(test, id=unique)
    return TestRun(
        frameworks=sorted({name for run in runs for name in run.frameworks}),
        tests=[tests[name] for name in sorted(tests)],
        unloaded=sorted({file for run in runs for file in run.unloaded}),
    )
