"""Finds a project's setup, test, lint and build commands. Setup may use the network; the checks never need it."""

from collections.abc import Sequence
from dataclasses import replace

from pipelines.authoring.snapshots import Snapshot
from pipelines.authoring.toolchains.base import COMMAND_KEYS, Toolchain
from pipelines.authoring.toolchains.compiled import go, gradle, make, maven, rust
from pipelines.authoring.toolchains.node import node
from pipelines.authoring.toolchains.python import bare_python, python

__all__ = ["COMMAND_KEYS", "Toolchain", "detect"]


def detect(files: Snapshot, touched: Sequence[str] = ()) -> Toolchain:
    """The first toolchain that has tests. A Makefile supplies the test command where the language's files do not."""
    found = [one for reader in (python, rust, go, maven, gradle, node) if (one := reader(files))]
    if tested := next((one for one in found if one.test), None):
        return tested
    fallback = next((one for reader in (make, bare_python) if (one := reader(files)) and one.test), None)
    if found and fallback:
        return replace(found[0], test=fallback.test, lint=found[0].lint or fallback.lint)
    return next(filter(None, (*found, fallback, make(files))), Toolchain("unknown"))
