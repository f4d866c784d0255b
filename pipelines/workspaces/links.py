"""Links that lead back into the user's checkout, as `npm link` and package workspaces make them."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from pipelines.workspaces.tree import make_way

PACKAGES = "node_modules"


def within(source: Path, path: Path) -> Path | None:
    """The path relative to the source, if it is the project's own and not of a dependency installed there."""
    if not path.is_absolute() or not (real := Path(os.path.realpath(path))).is_relative_to(source):
        return None
    inside = real.relative_to(source)
    folders = [source / folder for folder in (inside, *inside.parents)[:-1]]
    is_installed = any(os.path.lexists(folder / sign) for folder in folders for sign in ("pyvenv.cfg", "conda-meta"))
    return None if is_installed or {PACKAGES, "site-packages"} & set(inside.parts) else inside


def packages_in(folder: Path) -> Iterator[Path]:
    with suppress(OSError):
        for entry in sorted(folder.iterdir()):
            yield from packages_in(entry) if entry.name.startswith("@") or entry.name == ".bin" else [entry]


@cache
def project_links(source: Path, folders: tuple[str, ...]) -> dict[str, Path]:
    """The programs or packages that a search of the folders would find in the source, by name."""
    found: dict[str, Path] = {}
    for folder in filter(Path.is_absolute, map(Path, folders)):
        for entry in packages_in(folder):
            found.setdefault(str(entry.relative_to(folder)), entry)
    return {name: entry for name, entry in found.items() if os.path.islink(entry) and within(source, entry)}  # noqa: PTH114


def relink(source: Path, workspace: Path, folder: Path) -> None:
    """Make the project's own packages, in the `node_modules` of a folder of the workspace, the workspace's."""
    installed = folder / PACKAGES
    if not installed.is_dir():
        return
    real = installed.resolve()
    links = {entry.relative_to(real): entry for entry in packages_in(real)}
    own = {name: inside for name, entry in links.items() if entry.is_symlink() and (inside := within(source, entry))}
    own = {name: workspace / inside for name, inside in own.items()}
    # A link to the user's whole folder gives way to a folder of links, so that theirs is never written to.
    for name, target in (links | own if own and installed.is_symlink() else own).items():
        make_way(workspace, str(installed.relative_to(workspace) / name)).symlink_to(target)
