"""A user's folder for tests: real repositories, specs, scripted agents, and the command line."""

import json
import os
import shutil
import signal
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest
import yaml

from pipelines.cli import main
from pipelines.store import Store
from pipelines.system.files import unpack
from pipelines.system.git import OWN_CONFIG

ROOT = Path(__file__).parent.parent
SKILL = "---\nname: careful\ndescription: Use when fixing a bug.\n---\nCheck the edge cases.\n"
# `sh test.sh` fails until answer.txt says "right".
PROJECT = {"answer.txt": "wrong\n", "test.sh": "grep -qx right answer.txt\n"}
FIX = "echo right > answer.txt"
HAS_SKILL = "[ -f .agents/skills/careful/SKILL.md ]"


def write(folder, files):
    """Text or bytes by relative path; None deletes."""
    for name, content in files.items():
        (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink()
        else:
            path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
    return Path(folder)


def git(folder, *arguments):
    done = subprocess.run(
        ["git", "-C", folder, *arguments], env=os.environ | OWN_CONFIG, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def commit(folder, files, message="Change"):
    """Makes the repository if there is none; returns the commit."""
    write(folder, files)
    if not Path(folder, ".git").exists():
        git(folder, "init", "-q", "-b", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "--allow-empty", "-m", message)
    return git(folder, "rev-parse", "HEAD")


def shell_agent(script, **keys):
    """A command agent. In the script, $1 is the usage file and $2 the prompt."""
    return {
        "kind": "command",
        "argv": ["sh", "-c", textwrap.dedent(script), "agent", "{usage_file}", "{prompt}"],
        **keys,
    }


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return value


def processes_with(text):
    """Live processes whose command line holds the text."""
    found = psutil.process_iter(["cmdline", "status"])
    return [one for one in found if one.info["status"] != "zombie" and text in " ".join(one.info["cmdline"] or ())]


@dataclass
class Outcome:
    code: int
    out: str
    err: str


class Lab:
    """The working directory, with the repository in `repo` and results in `.leverlab`."""

    def __init__(self, folder, capsys):
        self.folder, self.capsys = folder, capsys
        self.repo = folder / "repo"
        self.out = folder / ".leverlab"

    def spec(self, script=FIX, *, task=None, files=None, **keys):
        """Write a small skill experiment, with whatever differs from the usual one; returns the spec's path."""
        if not self.repo.exists():
            commit(self.repo, PROJECT | (files or {}))
        write(self.folder, {"skills/careful/SKILL.md": SKILL})
        usual_task = {"repo": "repo", "test": "sh test.sh", "cases": [{"id": "fix", "prompt": "Fix it."}]}
        usual = {"name": "trial", "k": 1, "seed": 1, "workers": 2, "retry_delay": 0, "agent": shell_agent(script)}
        usual |= {"lever": {"kind": "skill", "candidates": ["skills/careful"]}, "task": usual_task | (task or {})}
        (file := self.folder / "leverlab.yaml").write_text(yaml.safe_dump(usual | keys))
        return file

    def command(self, *arguments):
        """`leverlab ARGUMENTS` in this process, which spares each test the imports."""
        self.capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        return Outcome(code, *self.capsys.readouterr())

    def run(self, *overrides, code=0):
        """`leverlab run`; returns result.json."""
        done = self.command("run", "json=true", *overrides)
        assert done.code == code, done.err
        return json.loads(done.out)

    def refused(self, *arguments):
        """The message of a command that must exit 2 and leave no experiment."""
        before = list(self.out.glob("experiments/*"))
        done = self.command(*arguments)
        assert done.code == 2, done.err
        assert list(self.out.glob("experiments/*")) == before
        return done.err

    def start(self, *arguments, own_server=False, env=None, **options):
        """`leverlab ARGUMENTS` as a process of its own."""
        environment = {name: value for name, value in os.environ.items() if not (own_server and "PREFECT_" in name)}
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(
            [sys.executable, "-m", "pipelines.cli", *map(str, arguments)],
            env=environment | {"PYTHONPATH": str(ROOT)} | (env or {}),
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
            **(streams | options),
        )

    def restore_version_1(self, name="results"):
        """A results folder that 0.1.0 wrote in /srv/project, as though this folder were that one."""
        with (ROOT / f"tests/pipelines/{name}-version-1.tar.gz").open("rb") as archive:
            unpack(archive, self.out)
        for plan in self.out.glob("experiments/*/plan.json"):
            plan.write_text(plan.read_text().replace("/srv/project", str(self.folder)))

    def sql(self, query):
        return Store(self.out).query(query)

    def trials(self, arm=None):
        """The last experiment's."""
        return [trial for trial in Store(self.out).find("last").trials() if arm in (None, trial.arm)]

    def file(self, trial, name):
        return (Store(self.out).find("last").folder / trial.folder / name).read_text(errors="replace")


def needs(program):
    """Skips a test where the program is missing, except in CI, which installs them all."""
    return pytest.mark.skipif(not shutil.which(program) and not os.environ.get("CI"), reason=f"needs {program}")
