"""Records doctests that run by themselves, as under `python -m doctest`. Those of another runner are its own."""

from __future__ import annotations

import os
from typing import Any, Callable

from .for_unittest import just_call, wrap
from .journal import Journal


def patch(doctest: Any) -> None:
    wrap(doctest, "_test", just_call, "doctest")
    wrap(doctest.DocTestRunner, "run", run, "doctest")


def run(journal: Journal, call: Callable[[], Any], runner: Any, test: Any, *_: Any) -> Any:
    if not test.examples:
        return call()
    path = os.path.abspath(test.filename) if test.filename else ""
    journal.test(f"{path} {test.name}", path, test.name, "listed")
    result = call()
    ran = result.attempted > getattr(result, "skipped", 0)
    outcome = "failed" if result.failed else "passed" if ran else "skipped"
    journal.test(f"{path} {test.name}", path, test.name, outcome, excused=True)
    return result
