"""Reads the history, and passes over what can be judged without running anything."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pathspec import GitIgnoreSpec

from pipelines.authoring.snapshots import OURS, TEST_MATERIAL, Committed
from pipelines.authoring.syntax import behaviour, parse
from pipelines.system.git import git, git_bytes, split_paths
from pipelines.workspaces.tree import clear

NOT_SOURCE = GitIgnoreSpec.from_lines(
    [
        *(
            "*.md",
            "*.rst",
            "*.adoc",
            "/doc",
            "/docs",
            "/examples",
            ".*",
            "*.lock",
            "*-lock.*",
            "go.sum",
            "*.d.ts",
            "*.pyi",
        ),
        *("CHANGE*", "HISTORY*", "NEWS*", "LICENSE*", "AUTHORS*", "README*", "*requirements*.txt", "tox.ini"),
        *("pyproject.toml", "setup.cfg", "package.json", "Cargo.toml", "go.mod", "pom.xml"),
    ]
)
MAX_FILES, MAX_SOURCE_LINES = 30, 500
REVERT = re.compile(r"revert\b", re.I)


class PassedOver(Exception):
    """The commit makes no case. The reason follows the word "it", and is the same for all commits of its kind."""

    def __init__(self, reason: str, output: str = "") -> None:
        super().__init__(reason)
        self.reason, self.output = reason, output


@dataclass
class Commit:
    repository: Path
    id: str
    parents: list[str]
    message: str

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]

    @cached_property
    def before(self) -> Committed:
        return Committed(self.repository, self.parents[0])

    @cached_property
    def after(self) -> Committed:
        return Committed(self.repository, self.id)

    @cached_property
    def paths(self) -> list[str]:
        changed = git(self.repository, "diff-tree", "-r", "-z", "--name-only", "--no-renames", self.parents[0], self.id)
        return list(OURS.match_files(split_paths(changed), negate=True))

    @cached_property
    def tests(self) -> list[str]:
        """Those that it adds or changes."""
        changed = list(TEST_MATERIAL.match_files(self.paths))
        return self.after.present(*changed) if changed else []

    @cached_property
    def sources(self) -> list[str]:
        return list(NOT_SOURCE.match_files(TEST_MATERIAL.match_files(self.paths, negate=True), negate=True))

    def changed_lines(self, paths: list[str], signs: str = "+") -> list[str]:
        options = ("--literal-pathspecs", "diff-tree", "-r", "-p", "-U0", "--ignore-space-at-eol", "--no-renames")
        patch = git_bytes(self.repository, *options, self.parents[0], self.id, "--", *paths).decode(errors="replace")
        lines = (line for line in patch.split("\n") if line and not line.startswith(("+++ ", "--- ")))
        return [line[1:].strip() for line in lines if line[0] in signs and line[1:].strip()]

    def is_cosmetic(self, path: str) -> bool:
        if not path.endswith(".py"):
            return False
        old, new = (parse(files.text(path)) for files in (self.before, self.after))
        return bool(old and new and behaviour(old) == behaviour(new))

    def apply(self, workspace: Path) -> None:
        for path in self.paths:
            clear(workspace, path)
        self.after.write(self.after.present(*self.paths), workspace)

    def screen(self) -> None:
        """Raise `PassedOver` unless it is worth a setup."""
        if len(self.parents) != 1:
            raise PassedOver("is a merge" if self.parents else "has no parent")
        if not self.tests:
            raise PassedOver("changes no test")
        if not self.sources:
            raise PassedOver("changes no source")
        if REVERT.match(self.subject):
            raise PassedOver("is a revert, whose answer stands in the history")
        if len(self.paths) > MAX_FILES or len(self.changed_lines(self.sources, "+-")) > MAX_SOURCE_LINES:
            raise PassedOver(f"changes over {MAX_FILES} files or {MAX_SOURCE_LINES} source lines")
        if all(map(self.is_cosmetic, self.sources)) or all(map(self.is_cosmetic, self.tests)):
            raise PassedOver("changes only comments, types or layout in its source or its tests")
        if any(path not in self.before.modes and path not in self.after.modes for path in self.paths):
            raise PassedOver("moves a submodule")


def history(repository: Path, head: str, count: int) -> Iterator[Commit]:
    """Newest first."""
    options = ("-z", "--no-show-signature", "--encoding=UTF-8", f"--max-count={count}", "--format=%H %P%n%B")
    for record in split_paths(git_bytes(repository, "log", *options, head, "--").decode(errors="replace")):
        ids, _, message = record.partition("\n")
        commit, *parents = ids.split()
        yield Commit(repository, commit, parents, message.replace("\r\n", "\n").strip())
