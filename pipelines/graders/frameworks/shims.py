"""Keeps recording on in commands such as `PYTHONPATH=src pytest`, which replace the variable that switches it on."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

PROGRAMS = {
    "python": ["python", "python3", "pytest", "coverage", "django-admin", "uv", "poetry", "pdm", "pipenv", "hatch"],
    "node": ["node"],
    "go": ["go"],
}


def variables(env: Mapping[str, str], hooks: Path) -> dict[str, str]:
    path = env.get("PATH", os.defpath)
    folders = [hooks / "shims" / language for language in PROGRAMS]
    for folder in folders:
        folder.mkdir(parents=True)
        # A shim for a missing program would mislead a script that asks `command -v`.
        for program in PROGRAMS[folder.name]:
            if shutil.which(program, path=path):
                (folder / program).symlink_to(hooks / "shell/shim.sh")
    # A script may reach a shim through a link of its own, and so from another folder.
    return {"PATH": os.pathsep.join([*map(str, folders), path]), "LEVERLAB_HOOKS": str(hooks)}
