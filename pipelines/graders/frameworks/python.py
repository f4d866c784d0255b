"""Switches on the hooks for pytest, unittest and Django's runner, which write to the journal."""

import os
from collections.abc import Mapping
from pathlib import Path


def variables(env: Mapping[str, str], hooks: Path) -> dict[str, str]:
    # Not `-p` in PYTEST_ADDOPTS: pytest would fail to start wherever the command replaces PYTHONPATH.
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(hooks / "python"), env.get("PYTHONPATH")]))}
