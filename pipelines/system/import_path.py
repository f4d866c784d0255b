"""Keeps a project's own `conf`, `reports` or `yaml`, on the user's PYTHONPATH, from being taken for ours.

This runs before that is settled, so it imports only what Python loads before it looks at PYTHONPATH.
"""

import os
import sys

USERS_VALUE = "LEVERLAB_USERS_"  # before the name of a variable that leverlab changed for its own processes


def holds_leverlab(folder: str) -> bool:
    return os.access(f"{folder or os.curdir}/pipelines/system/keeper.py", os.F_OK)


def python_path() -> list[str]:
    given = os.environ.get("PYTHONPATH")
    return list(map(os.path.abspath, given.split(os.pathsep))) if given else []


def put_users_folders_last() -> None:
    """They stay on the path, since a kind of the user's own may be in one."""
    if withheld := os.environ.pop(f"{USERS_VALUE}PYTHONPATH", None):  # by the leverlab that started this process
        os.environ["PYTHONPATH"] = withheld
        sys.path += python_path()
    users = {*python_path(), "", os.path.realpath(os.curdir)}  # `python -m` puts the working directory first
    sys.path.sort(key=lambda folder: folder in users and not holds_leverlab(folder))
