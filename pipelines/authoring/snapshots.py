"""A project's files, read from a commit or from a folder."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from pathspec import GitIgnoreSpec

from pipelines.graders.protection.names import TESTS
from pipelines.system.git import GitError, git, git_bytes, split_paths
from pipelines.system.paths import inside
from pipelines.workspaces.diff import TOOL_OUTPUT
from pipelines.workspaces.tree import make_way

# What leverlab itself writes into a project is never taken for the project's own.
OURS = GitIgnoreSpec.from_lines([".leverlab", ".leverlab-*", "leverlab*.yaml", "EXPERIMENTS.md"])
TEST_MATERIAL = GitIgnoreSpec.from_lines([*TESTS, "conftest.py", "/spec", "fixtures", "__fixtures__", "*.snap"])


class Snapshot(ABC):
    @abstractmethod
    def listing(self) -> Iterable[str]: ...

    @abstractmethod
    def content(self, path: str) -> bytes: ...

    @cached_property
    def paths(self) -> dict[str, None]:
        """In a fixed order, and quick to search."""
        return dict.fromkeys(sorted(OURS.match_files(self.listing(), negate=True)))

    def text(self, path: str) -> str:
        """Empty where there is no such file."""
        content = self.content(path) if path in self.paths else b""
        return content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")

    def full_path(self, path: str) -> str:
        """As a message names it."""
        return path

    def present(self, *paths: str) -> list[str]:
        return [path for path in paths if path in self.paths]

    def mentioning(self, word: str, *patterns: str) -> list[str]:
        """The files that fit one of the gitignore patterns and hold the word."""
        return [path for path in GitIgnoreSpec.from_lines(patterns).match_files(self.paths) if word in self.text(path)]


class Committed(Snapshot):
    def __init__(self, repository: Path, commit: str) -> None:
        self.repository, self.commit = repository, commit

    @cached_property
    def modes(self) -> dict[str, str]:
        entries = (entry.split("\t", 1) for entry in split_paths(git(self.repository, "ls-tree", "-rz", self.commit)))
        return {path: facts.split()[0] for facts, path in entries if " blob " in facts}

    def listing(self) -> Iterable[str]:
        return self.modes

    def content(self, path: str) -> bytes:
        return git_bytes(self.repository, "cat-file", "blob", f"{self.commit}:{path}")

    def mentioning(self, word: str, *patterns: str) -> list[str]:
        try:
            found = git(self.repository, "grep", "-lzFI", "--no-color", "-e", word, self.commit)
        except GitError:  # no match
            return []
        paths = (entry.partition(":")[2] for entry in split_paths(found))
        return self.present(*GitIgnoreSpec.from_lines(patterns).match_files(paths))

    def write(self, paths: Iterable[str], folder: Path) -> None:
        for path in paths:
            target = make_way(folder, path)
            if self.modes[path] == "120000":
                target.symlink_to(os.fsdecode(self.content(path)))
            else:
                target.write_bytes(self.content(path))
                target.chmod(int(self.modes[path][-3:], 8))


class Working(Snapshot):
    """The files as they stand, in a git repository or not."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def listing(self) -> Iterable[str]:
        try:
            paths = split_paths(git(self.folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard"))
        except GitError:
            paths = []
            for parent, folders, names in os.walk(self.folder):
                folders[:] = [name for name in folders if not (name.startswith(".") or TOOL_OUTPUT.search(name))]
                paths += [os.path.relpath(Path(parent, name), self.folder) for name in names]
        installed = (path for path in paths if TOOL_OUTPUT.search(path) or "/site-packages/" in path)
        return [path for path in {*paths} - {*installed} if (self.folder / path).is_file()]

    def content(self, path: str) -> bytes:
        return (self.folder / path).read_bytes()


class Subfolder(Snapshot):
    """One folder of a project, as if it were the root."""

    def __init__(self, whole: Snapshot, folder: str) -> None:
        self.whole, self.folder = whole, folder
        self.prefix = "" if folder == "." else f"{folder}/"
        self.depth = self.prefix.count("/")

    def full_path(self, path: str) -> str:
        return self.prefix + path

    def listing(self) -> Iterable[str]:
        return inside(self.folder, self.whole.paths)

    def content(self, path: str) -> bytes:
        return self.whole.content(self.full_path(path))

    def mentioning(self, word: str, *patterns: str) -> list[str]:
        return inside(self.folder, self.whole.mentioning(word, *patterns))
