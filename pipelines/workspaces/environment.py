"""Makes commands in a workspace use that workspace's code, and not the user's checkout of it."""

import os
import shutil
from functools import cache
from pathlib import Path

ENVIRONMENTS = (".venv", "venv")


def own_environment(folder: Path) -> Path | None:
    return next((folder / name for name in ENVIRONMENTS if (folder / name / "bin/python").exists()), None)


@cache
def editable_roots(source: Path, search_path: str) -> list[Path]:
    """Import roots in the user's checkout that the Python on PATH has installed in editable mode."""
    roots = []
    python = Path(shutil.which("python3", path=search_path) or "/")
    for record in python.parent.parent.glob("lib/python*/site-packages/*.dist-info/direct_url.json"):
        if f'"{source.as_uri()}' in record.read_text(errors="replace").replace('/"', '"'):
            roots += [source / "src", source]
    return roots


def redirected(env: dict[str, str], source: Path, workspace: Path) -> dict[str, str]:
    """The variables that must change for the workspace to stand in for the source."""
    changes = {}
    given = [Path(entry) for entry in env.get("PYTHONPATH", "").split(os.pathsep) if entry]
    if own := own_environment(workspace):
        changes["PATH"] = os.pathsep.join([str(own / "bin"), env.get("PATH", os.defpath)])
    elif source != workspace:
        given += editable_roots(source, env.get("PATH", os.defpath))
    if given:
        moved = (workspace / path.relative_to(source) if path.is_relative_to(source) else path for path in given)
        changes["PYTHONPATH"] = os.pathsep.join(map(str, moved))
    return changes
