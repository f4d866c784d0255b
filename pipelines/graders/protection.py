"""Puts back whatever decides the checks, so that an agent can pass only by changing the code."""

import re
from collections.abc import Sequence
from pathlib import Path

from pathspec import GitIgnoreSpec

from pipelines.graders.settings import SETTINGS_FILES, restore_settings
from pipelines.system.files import files_under
from pipelines.workspaces.slots import Slot
from pipelines.workspaces.tree import clear, is_plain_file, put, real_parent

TESTS = [
    *("tests", "test", "__tests__", "__snapshots__", "testdata", "/spec/**/*.rb"),
    *("test_*.*", "*_test.*", "*_tests.*", "tests.py", "test.py", "test.js", "*.test.*", "*.spec.*", "*_spec.rb"),
]
CHECK_CONFIG = [
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "tox.toml", "noxfile.py"),
    *(".coveragerc", "ruff.toml", ".ruff.toml", ".flake8", "mypy.ini", ".mypy.ini", ".pylintrc"),
    *("jest.config.*", "vitest.config.*", "vitest.workspace.*", "playwright.config.*", "ava.config.*", ".mocharc.*"),
    *(".eslintrc*", ".eslintignore", "eslint.config.*", ".npmrc", ".golangci.*", "/.cargo/config*", ".rspec"),
    *("Makefile", "makefile", "GNUmakefile", "justfile", "/gradlew", "/mvnw", "sitecustomize.py", "usercustomize.py"),
]
# An agent may install dependencies, so in these folders only the test runners are put back.
INSTALLED = re.compile(r"(^|/)(site-packages|node_modules|\.?venv)/")
RUNNERS = GitIgnoreSpec.from_lines(
    [
        *("sitecustomize.py", "*.pth", "**/site-packages/pytest", "_pytest", "**/bin/pytest", "**/bin/python*"),
        *(f"**/node_modules/{folder}{name}" for folder in ("", ".bin/") for name in ("jest", "vitest", "mocha", "ava")),
    ]
)
CHECK_SCRIPT = re.compile(
    r"(?:^|[;&|]\s*|\b(?:(?:ba|z)?sh|python[\d.]*|node|ruby|perl|run)\s+)(?:\./)?"
    r"((?:[\w.-]+/)*(?:[\w-]+[_-])?(?:run|runtests?|tests?|checks?|verify|lint|build|ci)(?:[_-][\w-]+)?(?:\.\w+)?)(?!\S)"
)
PYTHON_MODULE = re.compile(r"\bpython[\d.]*\s(?:-\w+\s+)*-m\s*(\w+)")


class Protection:
    def __init__(self, protect: Sequence[str], unprotect: Sequence[str], commands: Sequence[str]) -> None:
        self.commands = commands
        self.asked = GitIgnoreSpec.from_lines(protect)
        self.tests = GitIgnoreSpec.from_lines(TESTS)
        self.config = GitIgnoreSpec.from_lines(CHECK_CONFIG)
        self.exempt = GitIgnoreSpec.from_lines(unprotect)

    def check_programs(self, slot: Slot) -> GitIgnoreSpec:
        """Scripts that the checks call, and new files that `python -m` would take for the tool that it names."""
        had = slot.tree.manifest
        scripts = [path for command in self.commands for path in CHECK_SCRIPT.findall(command)]
        modules = [name for command in self.commands for name in PYTHON_MODULE.findall(command)]
        tools = [name for name in modules if name in ("pytest", "unittest", "ruff", "mypy", "compileall", "build")]
        shadows = [path for name in tools for path in (name, f"{name}.py") if path not in had]
        return GitIgnoreSpec.from_lines(f"/{path}" for path in [*filter(slot.tree.had_file, scripts), *shadows])

    def apply(self, slot: Slot, changes: Sequence[str], authored: Sequence[str]) -> tuple[str, ...]:
        """Put protected paths back; return those that the agent had changed. A new test is removed, but no fault."""
        tree, programs, own = slot.tree, self.check_programs(slot), set(authored)
        restored, tampered = [], []
        for path in changes:
            if ".git" in path.split("/"):
                restored.append(path)
            elif self.exempt.match_file(path):
                continue
            elif INSTALLED.search(path) and path not in slot.tracked and not self.asked.match_file(path):
                if RUNNERS.match_file(path):
                    restored.append(path)
            elif (decides := self.config.match_file(path) or programs.match_file(path)) or (
                self.tests.match_file(path) or self.asked.match_file(path)
            ):
                restored.append(path)
                is_file = tree.had_file(path) or (decides and is_plain_file(tree.root, path))
                if path in own and is_file and not tree.same_content(path):
                    tampered.append(path)
            elif path in own and Path(path).name in SETTINGS_FILES and restore_settings(tree, path):
                tampered.append(path)
        tree.restore(restored)
        return tuple(tampered)


def cut_outward_links(workspace: Path, paths: Sequence[str]) -> None:
    """The checks would follow a new link to the answer, or write through it."""
    for path in paths:
        link = workspace / path
        if real_parent(workspace, path) and link.is_symlink():
            try:
                inside = link.resolve().is_relative_to(workspace)
            except RuntimeError:  # a loop
                inside = False
            if not inside:
                clear(workspace, path)


def drop_bytecode(workspace: Path, paths: Sequence[str]) -> None:
    """Python takes a file for unchanged if it has the same size and was written in the same second."""
    for cache in {str(Path(path).with_name("__pycache__")) for path in paths if path.endswith(".py")}:
        clear(workspace, cache)


def lay_over(hidden: Path, workspace: Path) -> None:
    for file in files_under(hidden):
        put(file, workspace, path := str(file.relative_to(hidden)))
        if not file.is_symlink():
            (workspace / path).touch()  # newer than anything built from what stood there
