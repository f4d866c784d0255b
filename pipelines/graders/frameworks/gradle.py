"""Gradle: each test task writes JUnit XML under its project's `build/test-results/` unasked."""

import re
from pathlib import Path

from pipelines.graders.frameworks import junit
from pipelines.graders.frameworks.files import Tree, matches_in
from pipelines.graders.frameworks.results import TestRun

BUILD_FILES = ["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"]
RESULTS = re.compile(r"(.*)/build/test-results/([^/]+)")
TASK = r"(?:> Task )?((?::[\w.-]+)*):(test|\w+Test)(?: (UP-TO-DATE|FROM-CACHE|NO-SOURCE|FAILED))?$"
UNCOMPILED = r"(?:e: (?:file://)?)?(/.+?\.(?:java|kt)):(?:\d+: error:|\d+:\d+ | \(\d+, \d+\))"


def read(tree: Tree, log: Path, started_ns: int) -> list[TestRun]:
    if not any(map(tree.named, BUILD_FILES)):
        return []
    tasks = {match.groups() for match in matches_in(log, TASK)}
    runs = [TestRun(["gradle"], [], [])] if tasks else []
    # Gradle has compared these tasks' reports and inputs with those of the run that wrote them.
    current = {(project, task) for project, task, state in tasks if state in ("UP-TO-DATE", "FROM-CACHE")}
    for folder, names in tree.folders.items():
        if results := RESULTS.fullmatch(folder):
            module = Path(results[1])
            since = 0 if (_project_path(module, tree), results[2]) in current else started_ns
            if reports := junit.written_since((Path(folder, name) for name in names if name.endswith(".xml")), since):
                runs.append(TestRun(["gradle"], junit.tests_in(reports, module, tree), []))
    uncompiled = {tree.relative(match[1]) for match in matches_in(log, UNCOMPILED)}
    if files := [file for file in uncompiled if file]:
        runs.append(TestRun(["gradle"], [], files))
    return runs


def _project_path(module: Path, tree: Tree) -> str:
    """Gradle's name for a folder, such as `:core:api`. That of the root project is empty."""
    roots = {file.parent for name in BUILD_FILES if name.startswith("settings") for file in tree.named(name)}
    root = next((folder for folder in [module, *module.parents] if folder in roots), module)
    return "".join(f":{part}" for part in module.relative_to(root).parts)
