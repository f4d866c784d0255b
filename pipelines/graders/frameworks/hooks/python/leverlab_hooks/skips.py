"""Tells a skip that a test declares from one that the code under test raises."""

from __future__ import annotations

import inspect
import os
import traceback
from typing import Iterable

RUNNERS = ("_pytest.", "pytest_", "pluggy.", "unittest.", "django.test.", "contextlib.", "asyncio.", "leverlab_hooks.")


class Reason(str):
    """A skip's reason is all that unittest passes on, also between processes, so it carries the skip's origin."""

    origin: str | None = None


def reason_with_origin(skip: BaseException) -> str:
    reason = Reason(BaseException.__str__(skip))
    reason.origin = origin_of(skip)
    return reason


def origin_of(skip: BaseException) -> str | None:
    """The innermost file that is no part of a runner. None for a marker or a decorator."""
    frames = [frame.f_globals for frame, _ in traceback.walk_tb(skip.__traceback__)]
    others = [scope for scope in frames if not f"{scope.get('__name__')}.".startswith(RUNNERS)]
    return str(others[-1].get("__file__")) if others else None


def files_of(test_class: type) -> list[str]:
    """A test may inherit its body or its set-up."""
    return [getattr(inspect.getmodule(base), "__file__", None) or "" for base in test_class.__mro__]


def is_declared(origin: str | None, own_files: Iterable[str]) -> bool:
    if origin is None or os.path.basename(origin) == "conftest.py":
        return True
    return os.path.realpath(origin) in {os.path.realpath(file) for file in own_files if file}
