"""Real commits and real test runs, from which `mine` makes a prompt."""

import sys
import tempfile
from pathlib import Path

from pipelines.authoring.mining.history import history
from pipelines.authoring.mining.prompts import brief_for, intent_of
from pipelines.graders.checks import CheckRun
from pipelines.graders.marking import Marks
from pipelines.system.redaction import Secrets
from pipelines.system.supervisor import Finished, Supervisor
from tests.frameworks.project import Project
from tests.lab import commit, git

PYTEST = f"{sys.executable} -B -m pytest -p no:cacheprovider"


def change(repo, before, after, message):
    commit(repo, before, "Start")
    return next(history(repo, commit(repo, after, message), 1))


def check_run(repo, command):
    project = Project(Path(tempfile.mkdtemp(dir=repo.parent)))
    project.root = repo
    tests = project.run(command)
    return CheckRun(Finished(project.status, 0), project.output, tests, Marks(passed=not project.status))


def runs_of(made, command):
    """With its tests on its parent, and on itself."""
    repo = made.repository
    git(repo, "restore", ".")
    solved = check_run(repo, command)
    git(repo, "restore", "--source", made.parents[0], "--", *made.sources)
    on_base = check_run(repo, command)
    assert (on_base.ok, solved.ok) == (False, True), on_base.output + solved.output
    return on_base, solved


def brief_of(made, runs, writer=None, secrets=()):
    with Supervisor() as supervisor:
        return brief_for(made, intent_of(made), *runs, writer, supervisor, Secrets(secrets))
