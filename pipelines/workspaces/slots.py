"""Reusable workspaces. `setup` runs once in each, at the path where its trials will run."""

import glob
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path, PurePosixPath

from msgspec import Struct

from pipelines.errors import HarnessError, InputError, Stopped
from pipelines.system.environment import user_environment
from pipelines.system.files import empty_folder, files_under, remove
from pipelines.system.git import OWN_CONFIG, GitError, git, join_paths, tracked_files
from pipelines.system.redaction import Secrets, secret_values
from pipelines.system.supervisor import Supervisor, shell, tail
from pipelines.workspaces.history import Checkout, Withheld, export
from pipelines.workspaces.links import relink
from pipelines.workspaces.roots import temporary_root
from pipelines.workspaces.tree import Tree, clear, copy_tree, put, through_links

MAX_IDLE_SLOTS = 64  # each is two copies of a project, and every mined case has a base of its own


class Recipe(Struct, frozen=True):
    """Slots of one recipe hold the same files."""

    checkout: Checkout
    setup: str | None
    setup_timeout: float
    env: tuple[tuple[str, str], ...] = ()
    overlooked: tuple[str, ...] = ()  # where a lever may put files, for git to ignore in every arm
    dir: str = "."


class Slot:
    def __init__(self, folder: Path, recipe: Recipe, tracked: frozenset[str]) -> None:
        self.folder, self.recipe, self.tracked = folder, recipe, tracked
        self.workspace = folder / "workspace"
        self.cwd = self.workspace / recipe.dir
        self.scratch = folder / "scratch"
        self.logs = folder / "logs"
        self.check_scratch = folder / "checks"
        self.tree = Tree(self.workspace, folder / "pristine")
        self.used = False

    def reset(self) -> None:
        if self.used:
            self.tree.reset()
        self.used = True
        empty_folder(self.scratch)
        empty_folder(self.logs)
        remove(self.check_scratch)  # it may hold a copy of the hidden tests

    @cached_property
    def tracked_folders(self) -> frozenset[str]:
        return frozenset({".", *(str(folder) for path in self.tracked for folder in PurePosixPath(path).parents)})

    def undo_setup(self) -> None:
        """Remove the files that setup added, so that it can run again as in a fresh clone."""
        for path in self.tree.manifest:
            is_cloned = path in self.tracked or path in self.tracked_folders or path == ".git"
            if not is_cloned and str(PurePosixPath(path).parent) in self.tracked_folders:
                clear(self.workspace, path)


class Slots:
    """Hands out slots to threads, and makes another only when none of the recipe is free."""

    def __init__(
        self, root: Path, supervisor: Supervisor, withheld: Withheld, inputs: Path, secrets: Callable[[], Secrets]
    ) -> None:
        self.secrets = secrets
        self.root, self.supervisor, self.withheld, self.inputs = root, supervisor, withheld, inputs
        self._lock = threading.Lock()
        self._idle: list[Slot] = []
        self._templates: dict[Checkout, Path] = {}
        self._exporting: defaultdict[Checkout, threading.Lock] = defaultdict(threading.Lock)

    def acquire(self, recipe: Recipe) -> Slot:
        with self._lock:
            if slot := next((slot for slot in reversed(self._idle) if slot.recipe == recipe), None):
                self._idle.remove(slot)
        slot = slot or self._make(recipe)
        slot.reset()
        return slot

    def release(self, slot: Slot) -> None:
        with self._lock:
            self._idle.append(slot)
            surplus = self._idle.pop(0) if len(self._idle) > MAX_IDLE_SLOTS else None
        if surplus:
            remove(surplus.folder)

    @contextmanager
    def borrowed(self, recipe: Recipe) -> Iterator[Slot]:
        slot = self.acquire(recipe)
        try:
            yield slot
        finally:
            self.release(slot)

    def template(self, checkout: Checkout) -> Path:
        with self._lock:
            exporting = self._exporting[checkout]
        with exporting:
            if checkout not in self._templates:
                folder = Path(tempfile.mkdtemp(dir=self.root)) / "template"
                export(checkout, self.withheld, folder)
                if checkout.patch and (patch := self.inputs / checkout.patch).stat().st_size:
                    git(folder, "apply", "--index", "--whitespace=nowarn", patch, env=OWN_CONFIG)
                if checkout.files:
                    commit_files(self.inputs / checkout.files, folder)
                self._templates[checkout] = folder
            return self._templates[checkout]

    def hold(self, text: bytes) -> bool:
        """Whether a tracked file of some workspace starts with this text in it."""
        for template in list(self._templates.values()):
            with suppress(GitError):  # no match
                git(template, "grep", "-qFf", "-", env=OWN_CONFIG, stdin=text)
                return True
        return False

    def adopt_template(self, checkout: Checkout, folder: Path) -> None:
        """Use a template that was exported on another machine."""
        self._templates[checkout] = folder

    def _make(self, recipe: Recipe) -> Slot:
        folder = Path(tempfile.mkdtemp(dir=self.root))
        workspace = folder / "workspace"
        try:
            copy_tree(self.template(recipe.checkout), workspace)
            overlooked = {*recipe.overlooked, *(through_links(workspace, path) for path in recipe.overlooked)}
            (workspace / ".git/info/exclude").write_text(
                "".join(f"/{glob.escape(path)}\n" for path in sorted(overlooked))
            )
            tracked = tracked_files(workspace)
            if recipe.setup:
                self._set_up(recipe.setup, recipe, workspace, folder / "setup.log")
                relink(Path(recipe.checkout.repository).resolve(), workspace, workspace)
            return Slot(folder, recipe, tracked)
        except (InputError, HarnessError, OSError):
            remove(folder)
            raise

    def _set_up(self, command: str, recipe: Recipe, workspace: Path, log: Path) -> None:
        env, timeout = user_environment() | dict(recipe.env), recipe.setup_timeout
        done = self.supervisor.run(shell(command), cwd=workspace / recipe.dir, env=env, timeout=timeout, stdout=log)
        if done.stopped:
            raise Stopped
        if not done.ok:
            ending = f"ran past task.setup_timeout ({timeout:g} s)" if done.timed_out else f"exited with {done.code}"
            output = self.secrets().blank(tail(log, 20_000))[-600:]  # cut last, or half a secret would stay
            raise InputError(f"task.setup (`{command}`) {ending}. Make it work in a fresh clone.\n{output}".strip())


def commit_files(source: Path, workspace: Path) -> None:
    paths = [str(file.relative_to(source)) for file in files_under(source)]
    for path in paths:
        put(source / path, workspace, path)
    git(workspace, "update-index", "--add", "--replace", "-z", "--stdin", env=OWN_CONFIG, stdin=join_paths(paths))
    git(workspace, "commit", "-q", "--allow-empty", "-m", "Add files", env=OWN_CONFIG)


@contextmanager
def lone_slot(recipe: Recipe, withheld: Withheld, supervisor: Supervisor) -> Iterator[Slot]:
    """For trying a case outside an experiment."""
    with temporary_root() as root:
        secrets = Secrets(secret_values(user_environment() | dict(recipe.env)))
        yield Slots(root, supervisor, withheld, root, lambda: secrets).acquire(recipe)
