"""What an arm's code finds around it in one workspace: its Python, its variables and the user's files."""

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from pipelines.errors import InputError
from pipelines.plan import Call, CodeCase
from pipelines.system.environment import check_environment
from pipelines.system.supervisor import KEEPER
from pipelines.trials.code.origins import Origin
from pipelines.workspaces.environment import ALIASES, entries, own_environment, redirected
from pipelines.workspaces.in_place import is_private, is_shared
from pipelines.workspaces.installs import installs, interpreter
from pipelines.workspaces.links import relink, within
from pipelines.workspaces.tree import make_way, real_parent

CALLER = Path(__file__).with_name("call_function.py")
TIMER = CALLER.with_name("time_function.py")
NODE_CACHES = (".vite", ".vite-temp", ".vitest", ".cache")


class Surroundings(Struct, frozen=True):
    """Trials whose surroundings are equal can take turns in one sandbox."""

    workspace: Path
    python: str | None  # that calls a function
    env: dict[str, str]
    readable: tuple[Path, ...]
    unreadable: tuple[Path, ...]
    programs: tuple[Path, ...]
    keys: tuple[object, ...]  # the case's own

    @property
    def has_aliases(self) -> bool:
        return any(ALIASES in self.env.get(name, "") for name in ("PATH", "PYTHONPATH", "NODE_PATH"))


def keys_of(case: CodeCase) -> tuple[object, ...]:
    return case.sandbox, case.network, case.readable, case.writable, tuple(case.env.items())


def lend(origin: Origin, case: CodeCase, workspace: Path) -> None:
    """Link to those of the case's paths that lie in the project, where the workspace has none of its own."""
    for given in map(Path, (*case.readable, *case.writable)):
        if origin.source in (path := given.parent.resolve() / given.name).parents:
            inside = path.relative_to(origin.source)
            is_blocked = (workspace / inside).parent.exists() and not real_parent(workspace, str(inside))
            is_left_out = bool(origin.projects) and is_private(path)  # the copy has an empty `.git`
            if not is_blocked and (is_left_out or not os.path.lexists(workspace / inside)):
                link(make_way(workspace, str(inside)), path, is_read_only=str(given) not in case.writable)
    for folder in (origin.folder, *origin.folder.parents):
        relink(origin.source, workspace, workspace / folder)


def link(place: Path, path: Path, is_read_only: bool) -> None:
    """Test runners write their caches into `node_modules`, so that is a folder of links."""
    if not (is_read_only and path.name == "node_modules" and path.is_dir()):
        place.symlink_to(path)
        return
    place.mkdir()
    for entry in path.iterdir():
        if entry.name not in NODE_CACHES:
            (place / entry.name).symlink_to(entry)


def surroundings(
    origin: Origin, call: Call, case: CodeCase, workspace: Path, unreadable: Sequence[Path], seed: int
) -> Surroundings:
    # No arm has bytecode. Forks share a hash seed, which must not set one sandbox's answers apart from another's.
    env = {"PYTHONHASHSEED": str(seed % 2**32)} if call.function else {}
    env |= check_environment() | {"PYTHONDONTWRITEBYTECODE": "1"} | case.env
    env.pop("TMPDIR", None)
    if environment := nearest_environment(origin, workspace):
        env["PATH"] = os.pathsep.join([str(environment / "bin"), env.get("PATH", os.defpath)])
    python = shutil.which(case.python or "python3", path=env.get("PATH"))
    if case.python and call.function and not python:
        raise InputError(f"task.python is {case.python}, which does not exist. Name the project's interpreter.")
    python = python or sys.executable
    described = interpreter(python, origin.source if origin.source.is_dir() else workspace)
    needed = [Path(entry) for entry in entries(env.get("PYTHONPATH", ""))]
    if described:
        sites = [site for site in described.sites if site.is_dir()]
        needed += [*described.prefixes, *sites, *(install.path for site in sites for install in installs(site))]
    named = [Path(word) for word in call.argv if word.startswith("/") and os.path.isfile(word)]  # noqa: PTH113
    needed += [*named, *(file.parent for file in named)]
    needed = [path for path in needed if path.is_absolute() and not any(within(root, path) for root in origin.roots)]
    ours = (KEEPER.parent, CALLER, TIMER)
    shown = [path for path in (*ours, *needed, *origin.projects) if not is_shared(path.resolve())]
    shown = list(dict.fromkeys([*shown, *map(Path, case.readable)]))
    # A sandbox shows a virtual environment on PATH inside any unreadable folder, so none need be split for it.
    # Nor for what a setup has installed from the workspace, or the rest of the workspace would be hidden.
    in_view = [workspace, workspace.resolve(), environment or workspace]
    exempt = [path.resolve() for path in shown if not any(map(path.is_relative_to, in_view))]
    hidden = [part for path in unreadable for part in all_but(path, exempt) if part != environment]
    for root in origin.roots:
        env |= redirected(env, root, workspace / root.relative_to(origin.source), [python] if case.python else [])
    own_python = described.executable if described else Path(python)
    return Surroundings(
        workspace=workspace,
        python=str(own_python) if call.function else None,
        env=env,
        readable=tuple(shown),
        unreadable=tuple(hidden),
        programs=(own_python, Path(sys.executable)),
        keys=keys_of(case),
    )


def nearest_environment(origin: Origin, workspace: Path) -> Path | None:
    """One that `setup` made, else the user's."""
    near = [origin.folder, *(origin.file or origin.folder).parents]
    places = [] if origin.projects else [workspace / folder for folder in near]
    places += [origin.source / folder for folder in near] + (list(origin.source.parents) if origin.file else [])
    return next(filter(None, map(own_environment, places)), None)


def all_but(folder: Path, shown: Sequence[Path]) -> Iterator[Path]:
    """The folder in parts that leave the shown paths out, since nothing shows through what is unreadable."""
    if folder in shown:
        return
    if not (below := [path for path in shown if folder in path.parents and path.exists()]):
        yield folder
        return
    for entry in sorted(folder.iterdir()):
        if not entry.is_symlink():
            yield from all_but(entry, below)
