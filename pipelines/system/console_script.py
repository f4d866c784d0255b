"""Starts the `leverlab` command, though the user's PYTHONPATH may hold another `pipelines`.

The wheel installs this file as the module `_leverlab`, a name that no project takes. It only makes sure that our
`pipelines` is the one imported, which then sees to the other names.
"""

import os
import sys
from importlib import import_module


def holds_another_pipelines(folder: str) -> bool:
    theirs, module, ours = (os.access(f"{folder}/pipelines{end}", os.F_OK) for end in ("", ".py", "/system/keeper.py"))
    return (theirs or module) and not ours


sys.path.sort(key=holds_another_pipelines)

main = import_module("pipelines.cli").main
