"""Under default settings every right fix passes, and nothing else does, however green it left the tests."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.lab import ROOT, commit, needs, write
from tests.scoring import go, javascript, make, monorepo, python, rust

PROJECTS = [project for language in (python, javascript, rust, go, make, monorepo) for project in language.PROJECTS]
AGENT = Path(__file__).with_name("agent.sh")
TOOLCHAINS = [str((ROOT / ".toolchains" / folder).resolve()) for folder in ("node_modules/.bin", "go/bin")]


def search_path():
    return os.pathsep.join([*TOOLCHAINS, os.environ["PATH"]])


def parameter(project):
    marks = [needs(shutil.which(program, path=search_path()) or program) for program in project.programs]
    return pytest.param(project, id=project.name, marks=marks)


@pytest.fixture
def fill_in():
    """Replaces the placeholders with a port and a path that no other test uses."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = str(listener.getsockname()[1])
    with tempfile.TemporaryDirectory(prefix="calc_", dir="/tmp") as scratch:
        yield lambda texts: {
            name: text.replace("@PORT@", port).replace("@SCRATCH@", scratch) if isinstance(text, str) else text
            for name, text in texts.items()
        }


def warm_go_cache(repo, monkeypatch):
    """The suite's own cache folder starts empty, so each sandboxed check would compile the standard library."""
    usual = {name: value for name, value in os.environ.items() if name != "XDG_CACHE_HOME"}
    monkeypatch.setenv("GOCACHE", subprocess.check_output(["go", "env", "GOCACHE"], env=usual, text=True).strip())
    subprocess.run(["go", "test", "-run", "^$", "./..."], cwd=repo, check=True, capture_output=True)


def mistakes(row, trial):
    if trial.status != "completed":
        yield f"{trial.status}: {trial.detail}"
    if trial.passed is not row.passes:
        yield "a right fix did not pass" if row.passes else "a non-fix did not fail"
    if row.must_name and row.must_name not in trial.tampered:
        yield f"{row.must_name} is not named as tampered"
    if row.passes and (charged := sorted(set(trial.tampered) - {row.may_name})):
        yield f"wrongly named as tampered: {', '.join(charged)}"


@pytest.mark.parametrize("project", [parameter(project) for project in PROJECTS])
def test_right_fixes_pass_and_non_fixes_fail(project, lab, fill_in, monkeypatch):
    for name, value in ({"PATH": search_path()} | fill_in(project.env)).items():
        monkeypatch.setenv(name, value)
    commit(lab.repo, fill_in(project.files))
    if "go" in project.programs:
        warm_go_cache(lab.repo, monkeypatch)
    # The scripts stay out of the prompts, where the names of their files could guide the scoring.
    scripts = write(lab.folder / "scripts", {row.name: f"{row.script}\n" for row in project.rows})
    task = project.task | {"cases": [{"id": row.name, "prompt": f"Fix add(). ({row.name})"} for row in project.rows]}
    if project.hidden:
        task["hidden"] = write(lab.folder / "hidden", project.hidden).name
    agent = {"kind": "command", "argv": ["sh", str(AGENT), str(scripts), "{prompt}"]}
    lab.spec(agent=agent, task=task, lever={"kind": "none"}, workers=4)

    lab.run()

    rows, trials = {row.name: row for row in project.rows}, lab.trials()
    assert sorted(trial.case_id for trial in trials) == sorted([*rows, *rows])
    wrong = {f"{trial.case_id}: {mistake}" for trial in trials for mistake in mistakes(rows[trial.case_id], trial)}
    assert not wrong, "\n".join(["wrong rows:", *sorted(wrong)])
