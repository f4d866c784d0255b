"""The names under which a project is published."""

import configparser
import json
import re
import tomllib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from pipelines.sandboxes.lookups import is_readable
from pipelines.system.paths import upwards

PNPM_WORKSPACE = "pnpm-workspace.yaml"


def package_names(workspace: Path, starts: Sequence[str] = (".",)) -> list[str]:
    """Those at and above the folders where commands start, and of the members of a package manager's workspace there.

    A broken manifest names nothing.
    """
    roots = [workspace / folder for folder in upwards(*starts)]
    folders = [*roots, *(folder for root in roots for pattern in members(root) for folder in matching(root, pattern))]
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
    return texts_in(
        npm_members(text_of(folder / "package.json"), text_of(folder / PNPM_WORKSPACE)),
        field(manifest(folder / "Cargo.toml"), "workspace", "members"),
        field(manifest(folder / "pyproject.toml"), "tool", "uv", "workspace", "members"),
        re.findall(r"^\s*(?:use\s+)?(\./\S+)\s*(?://.*)?$", text_of(folder / "go.work"), re.M),
    )


def npm_members(package: str, pnpm_workspace: str) -> list[str]:
    """The patterns in the texts of these two files."""
    npm = field(parsed(json.loads, package), "workspaces")
    return texts_in(field(npm, "packages") or npm, field(parsed(yaml.safe_load, pnpm_workspace), "packages"))


def texts_in(*lists: object) -> list[str]:
    return [one for patterns in lists if isinstance(patterns, list) for one in patterns if isinstance(one, str)]


def matching(folder: Path, pattern: str) -> list[Path]:
    """`**` stands for one folder or two, so that installed packages are not walked."""
    if not (parts := Path(pattern).parts) or {"/", ".."} & set(parts):
        return []
    found = {path for levels in ("*", "*/*") for path in folder.glob("/".join(parts).replace("**", levels))}
    return sorted(path for path in found if "node_modules" not in path.relative_to(folder).parts)


def text_of(file: Path) -> str:
    return file.read_text(encoding="utf-8-sig", errors="replace") if is_readable(file) else ""


def manifest(file: Path) -> Any:
    return parsed(json.loads if file.suffix == ".json" else tomllib.loads, text_of(file))


def parsed(parse: Callable[[str], Any], text: str) -> Any:
    try:
        return parse(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError, yaml.YAMLError):
        return None


def field(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
