"""Reads each test's result from a test command that cannot be rewritten.

`recording` switches reporting on through the environment, and `read_run` reads what the runners left. The files in
`hooks/` run inside the command, in the project's own Python, Node or shell.
"""

import shutil
from collections.abc import Mapping
from pathlib import Path

from pipelines.graders.frameworks import cargo, go, gradle, journal, junit, maven, node, python, shims, tap
from pipelines.graders.frameworks.files import Tree
from pipelines.graders.frameworks.results import TestResult, TestRun, merged
from pipelines.system.paths import upwards

__all__ = ["TestResult", "TestRun", "read_run", "recording"]


def recording(env: Mapping[str, str], folder: Path, workspace: Path, start: str = ".") -> dict[str, str]:
    """Prepares the empty `folder`, and returns the variables to lay over `env` for a test command in `start`."""
    hooks = folder / "hooks"
    shutil.copytree(Path(__file__).with_name("hooks"), hooks, ignore=shutil.ignore_patterns("__pycache__"))
    for script in (hooks / "shell").iterdir():
        script.chmod(0o755)
    return {
        # A runner takes this out of its environment, so the runners that its tests start record nothing.
        "LEVERLAB_RECORDS": str(folder),
        **python.variables(env, hooks),
        **node.variables(env, hooks),
        **go.variables(env, hooks),
        **cargo.variables(env, hooks, [workspace / one for one in upwards(start)]),
        **shims.variables(env, hooks),
    }


def read_run(
    folder: Path, workspace: Path, log: Path, started_ns: int, test_report: str | None = None, start: str = "."
) -> TestRun | None:
    """What the command's tests did, or None if no known framework ran.

    `test_report` is a glob for JUnit XML, from the folder in which the command started.
    """
    tree = Tree(workspace)
    runs = [*journal.read(folder, tree), *go.read(folder, tree, log), *cargo.read(folder, tree, log)]
    if test_report:
        runs.append(junit.read(tree, test_report, started_ns, start))
    else:
        runs += [*maven.read(tree, log, started_ns), *gradle.read(tree, log, started_ns)]
    # TAP in the output of a known framework repeats its results, or is something that a test printed.
    runs = runs or tap.read(log)
    return merged(runs, tree) if runs else None
