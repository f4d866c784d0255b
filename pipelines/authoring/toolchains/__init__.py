"""Finds a project's setup, test, lint and build commands.

Setup may use the network, and can run again on top of itself. The checks never need the network.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from pipelines.authoring.snapshots import TEST_MATERIAL, Snapshot, Subfolder
from pipelines.authoring.toolchains import compiled, node, python
from pipelines.authoring.toolchains.base import COMMAND_KEYS, Toolchain, together
from pipelines.authoring.toolchains.layout import SAMPLES, folders_with, is_aside
from pipelines.system.paths import inside

__all__ = ["COMMAND_KEYS", "Toolchain", "detect"]


class Language(NamedTuple):
    manifests: Sequence[str]
    suffixes: tuple[str, ...]
    read: Callable[[Snapshot, Sequence[str]], Toolchain]  # for the packages that hold these tests; with none, for all
    # Whether a subfolder with a manifest is part of the project around it.
    holds: Callable[[Snapshot, str], bool] = lambda *_: True


JVM = (".java", ".kt", ".scala", ".groovy")
LANGUAGES = (
    Language(python.MANIFESTS, (".py",), python.read, python.holds),
    Language(["Cargo.toml"], (".rs",), compiled.rust, compiled.cargo_holds),
    Language(["go.mod", "go.work"], (".go",), compiled.go),
    Language(["pom.xml"], JVM, compiled.maven),
    Language(["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"], JVM, compiled.gradle),
    Language(["package.json", "pnpm-workspace.yaml"], node.SUFFIXES, node.read, node.holds),
)


@dataclass(frozen=True, eq=False)
class Project:
    """A lone package, or a workspace of them."""

    language: Language
    files: Subfolder

    def read(self, tests: Sequence[str] = ()) -> Toolchain:
        found = self.language.read(self.files, inside(self.files.folder, tests))
        return found.under(self.files.folder)

    @cached_property
    def whole(self) -> Toolchain:
        return self.read()

    def contains(self, path: str) -> bool:
        return bool(inside(self.files.folder, [path]))


def projects_in(files: Snapshot) -> list[Project]:
    found = []
    for language in LANGUAGES:
        own: list[Project] = []
        for folder in folders_with(files.paths, *language.manifests):
            around = (one.files for one in own if one.contains(folder))
            if not is_aside(folder) and not any(language.holds(one, inside(one.folder, [folder])[0]) for one in around):
                own.append(Project(language, Subfolder(files, folder)))
        found += own
    return found


def detect(files: Snapshot, touched: Sequence[str] = ()) -> Toolchain:
    """For the packages that hold the tests among the touched paths; failing that, for the whole repository."""
    projects = projects_in(files)
    tests = list(TEST_MATERIAL.match_files(touched)) or touched
    tested: defaultdict[Project, list[str]] = defaultdict(list)
    for path in GitIgnoreSpec.from_lines(SAMPLES).match_files(tests, negate=True):
        fitting = (one for one in projects if path.endswith(one.language.suffixes) and one.contains(path))
        nearest_first = sorted(fitting, key=lambda one: (-one.files.depth, LANGUAGES.index(one.language)))
        if project := next((one for one in nearest_first if one.whole.test), None):
            tested[project].append(path)
    if tested:
        return together([project.read(paths) for project, paths in tested.items()])
    return of_repository(files, projects, tests)


def of_repository(files: Snapshot, projects: Sequence[Project], tests: Sequence[str]) -> Toolchain:
    """The root's first project that has tests; else its Makefile; else the projects in subfolders; else loose tests."""
    at_root = [project for project in projects if not project.files.depth]
    if first := next((project for project in at_root if project.whole.test), None):
        return first.read(tests)
    make = compiled.make(files)
    if make and make.test:
        own = at_root[0].whole if at_root else make
        return own.with_steps(test=make.steps["test"], lint=own.steps.get("lint") or make.steps.get("lint", ()))
    outermost: list[Project] = []
    for project in sorted(projects, key=lambda one: one.files.depth):
        if not any(one.contains(f"{project.files.folder}/") for one in outermost) and project.whole.test:
            outermost.append(project)
    if outermost:
        touched = [project for project in outermost if any(map(project.contains, tests))]
        return together([project.read(tests) for project in touched or outermost])
    if (loose := python.read(files, ())).test:
        return loose
    return at_root[0].whole if at_root else make or Toolchain("unknown")
