"""The names under which a project is published."""

import configparser
import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pipelines.sandboxes.lookups import is_readable


def package_names(workspace: Path) -> list[str]:
    """Its own, and those of the members of a Cargo, npm or uv workspace. A broken manifest names nothing."""
    folders = [workspace, *(folder for pattern in members(workspace) for folder in matching(workspace, pattern))]
    names = (name for folder in folders for name in names_in(folder))
    return list(dict.fromkeys(name for name in names if name and isinstance(name, str)))


def names_in(folder: Path) -> Iterator[object]:
    python = manifest(folder / "pyproject.toml")
    yield field(python, "project", "name") or field(python, "tool", "poetry", "name")
    with suppress(configparser.Error):
        (settings := configparser.RawConfigParser()).read_string(text_of(folder / "setup.cfg"))
        yield settings.get("metadata", "name")
    yield field(manifest(folder / "package.json"), "name")
    yield field(manifest(folder / "Cargo.toml"), "package", "name")
    yield from re.findall(r'^module\s+"?([^\s"]+)', text_of(folder / "go.mod"), re.M)


def members(folder: Path) -> list[str]:
    npm = field(manifest(folder / "package.json"), "workspaces")
    lists = [
        field(npm, "packages") or npm,
        field(manifest(folder / "Cargo.toml"), "workspace", "members"),
        field(manifest(folder / "pyproject.toml"), "tool", "uv", "workspace", "members"),
    ]
    return [one for patterns in lists if isinstance(patterns, list) for one in patterns if isinstance(one, str)]


def matching(folder: Path, pattern: str) -> list[Path]:
    """No deeper than the pattern has parts, which keeps `**` out of installed packages."""
    parts = Path(pattern.replace("**", "*")).parts
    return sorted(folder.glob("/".join(parts))) if parts and not {"/", ".."} & set(parts) else []


def text_of(file: Path) -> str:
    return file.read_text(encoding="utf-8-sig", errors="replace") if is_readable(file) else ""


def manifest(file: Path) -> Any:
    try:
        return (json.loads if file.suffix == ".json" else tomllib.loads)(text_of(file))
    except ValueError:
        return None


def field(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
