"""Hooks into unittest's loader and its outermost suite, which every runner built on it uses."""

from __future__ import annotations

import functools
import os
import sys
from contextlib import contextmanager
from typing import Any, Callable, Iterator

from .journal import Journal
from .skips import is_declared, origin_of, reason_with_origin
from .suite_recorder import SuiteRecorder


class Session:
    journal: Journal | None = None
    running = False


@contextmanager
def session(framework: str) -> Iterator[Journal | None]:
    """The run's journal, or None for a run that a test makes."""
    if Session.running or Session.journal:
        yield None if Session.running else Session.journal
        return
    journal = Session.journal = Journal.claim(framework)
    try:
        yield journal
    finally:
        Session.journal = None
        if journal:
            journal.release()


def wrap(owner: Any, method: str, around: Callable[..., Any], framework: str = "unittest") -> None:
    """In a recorded run, `around` gets the journal, the pending call, and that call's positional arguments."""
    original = getattr(owner, method)

    @functools.wraps(original)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        with session(framework) as journal:
            call = functools.partial(original, *args, **kwargs)
            return around(journal, call, *args, *kwargs.values()) if journal else call()

    setattr(owner, method, wrapper)


def patch(unittest: Any) -> None:
    unittest.SkipTest.__str__ = reason_with_origin
    wrap(unittest.TestProgram, "__init__", just_call)
    wrap(unittest.TestLoader, "discover", just_call)
    wrap(unittest.TestLoader, "loadTestsFromName", load)
    wrap(unittest.TestLoader, "_get_module_from_name", load)
    wrap(unittest.TestLoader, "loadTestsFromModule", load_module)
    # Django's parallel suite has a `run` of its own.
    wrap(unittest.BaseTestSuite, "__call__", run)
    wrap(unittest.TestSuite, "run", run)


def just_call(journal: Journal, call: Callable[[], Any], *_: Any) -> Any:
    return call()


def load(journal: Journal, call: Callable[[], Any], loader: Any, name: str, *_: Any) -> Any:
    path = module_file(name)
    if not path:
        return call()
    errors = len(loader.errors)
    journal.file(path, False, f"{journal.run} {name}")
    try:
        loaded = call()
    except Exception as error:
        skips_itself = type(error).__name__ == "SkipTest" and is_declared(origin_of(error), [path])
        journal.file(path, skips_itself, f"{journal.run} {name}")
        raise
    journal.file(path, len(loader.errors) == errors, f"{journal.run} {name}")
    return loaded


def load_module(journal: Journal, call: Callable[[], Any], loader: Any, module: Any, *_: Any) -> Any:
    """The loader catches what a module's `load_tests` raises."""
    errors = len(loader.errors)
    suite = call()
    if len(loader.errors) > errors and getattr(module, "__file__", None):
        journal.file(os.path.abspath(module.__file__), False, "load_tests")
    return suite


def run(journal: Journal, call: Callable[[], Any], suite: Any, result: Any, *_: Any) -> Any:
    Session.running = True
    try:
        with SuiteRecorder(journal, suite).listening_to(result):
            return call()
    finally:
        Session.running = False


def module_file(name: str) -> str | None:
    """The file of the longest module that a dotted name starts with, found without importing anything."""
    parts = name.split(".")
    for length in range(len(parts), 0, -1):
        for stem in (os.path.join(entry, *parts[:length]) for entry in sys.path):
            for path in (f"{stem}/__init__.py", f"{stem}.py"):
                if os.path.isfile(path):
                    return os.path.abspath(path)
    return None
