"""Records what a unittest suite reports to its result. Subtests count as part of their test."""

from __future__ import annotations

import functools
import itertools
import os
import re
import unittest
from collections import Counter
from contextlib import contextmanager
from typing import Any, Callable, Iterator, NamedTuple

from . import calls
from .journal import Journal
from .skips import files_of, is_declared

FIXTURE = re.compile(r"(?:setUp|tearDown)(?:Class|Module) \((.+)\)")
suites = itertools.count()


class Case(NamedTuple):
    path: str
    name: str
    kind: type


def leaves(test: Any) -> Iterator[Any]:
    if isinstance(test, unittest.BaseTestSuite):
        for child in test:
            yield from leaves(child)
    # The loader stands in for a module that it could not load with a test of its own.
    elif isinstance(test, unittest.TestCase) and type(test).__module__ != "unittest.loader":
        yield test


def describe(test: Any) -> Case:
    kind = type(test)
    path = test._dt_test.filename if hasattr(test, "_dt_test") else files_of(kind)[0]
    prefix = f"{kind.__module__}.{kind.__qualname__}."
    name = test.id().replace(prefix, f"{kind.__qualname__}::", 1)
    return Case(os.path.abspath(path) if path else "", name, kind)


class SuiteRecorder:
    """A test is known by its id and by how many of that id came before it, since suites let go of their tests."""

    def __init__(self, journal: Journal, suite: Any) -> None:
        self.journal, self.number = journal, next(suites)
        self.cases: dict[tuple[str, int], Case] = {}
        self.outcomes: dict[tuple[str, int], str] = {}
        self.stopped: Counter[str] = Counter()
        self.partly_skipped: set[tuple[str, int]] = set()
        listed: Counter[str] = Counter()
        for test in leaves(suite):
            key = (test.id(), listed[test.id()])
            listed[test.id()] += 1
            self.cases[key] = describe(test)
            self.record(key, "listed")

    @contextmanager
    def listening_to(self, result: Any) -> Iterator[None]:
        listeners: dict[str, Callable[..., None]] = {
            "addSuccess": functools.partial(self.end, "passed"),
            "addFailure": functools.partial(self.end, "failed"),
            "addError": functools.partial(self.end, "failed"),
            "addUnexpectedSuccess": functools.partial(self.end, "failed"),
            "addExpectedFailure": functools.partial(self.end, "skipped"),
            "addSubTest": self.subtest,
            "addSkip": self.skip,
            "startTest": self.start,
            "stopTest": self.stop,
        }
        originals = {name: getattr(result, name) for name in listeners if hasattr(result, name)}
        for name, original in originals.items():
            setattr(result, name, calling_both(listeners[name], original))
        try:
            yield
        finally:
            for name, original in originals.items():
                setattr(result, name, original)

    def end(self, outcome: str, test: Any, *_: Any) -> None:
        for key in self.keys_of(test):
            self.record(key, outcome, excused=True)

    def subtest(self, test: Any, subtest: Any, error: Any) -> None:
        if error:
            self.end("failed", test)

    def skip(self, test: Any, reason: str = "") -> None:
        for key in self.keys_of(test):
            declared = is_declared(getattr(reason, "origin", None), files_of(self.cases[key].kind))
            if declared and type(test).__name__ == "_SubTest":
                self.partly_skipped.add(key)
            else:
                self.record(key, "skipped", declared)

    def start(self, test: Any) -> None:
        if calls.REQUEST and any(leaves(test)):
            calls.begin(*describe(test)[:2])

    def stop(self, test: Any) -> None:
        calls.end()
        for key in self.keys_of(test):
            # unittest reports no success for a test with a skipped subtest.
            if key in self.partly_skipped and self.outcomes[key] == "listed":
                self.record(key, "passed")
            self.stopped[key[0]] += 1

    def keys_of(self, test: Any) -> list[tuple[str, int]]:
        """A class's or a module's fixture stands for all its tests."""
        if type(test).__name__ == "_SubTest":
            test = test.test_case
        fixture = type(test).__name__ == "_ErrorHolder" and FIXTURE.fullmatch(test.id())
        if fixture:
            owner = fixture[1]
            kinds = ((key, case.kind) for key, case in self.cases.items())
            return [key for key, kind in kinds if owner in (kind.__module__, f"{kind.__module__}.{kind.__qualname__}")]
        if not any(leaves(test)):
            return []
        key = (test.id(), self.stopped[test.id()])
        if key not in self.cases:
            self.cases[key] = describe(test)
            self.record(key, "listed")
        return [key]

    def record(self, key: tuple[str, int], outcome: str, excused: bool = False) -> None:
        if self.outcomes.get(key) != "failed":
            self.outcomes[key] = outcome
            self.journal.test(f"{self.number} {key}", self.cases[key].path, self.cases[key].name, outcome, excused)


def calling_both(listener: Callable[..., None], original: Callable[..., Any]) -> Callable[..., Any]:
    def both(*args: Any, **kwargs: Any) -> Any:
        listener(*args, *kwargs.values())
        return original(*args, **kwargs)

    return both
