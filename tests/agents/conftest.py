import os
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest

from pipelines.agents import Attempt
from pipelines.system.supervisor import Supervisor
from tests.agents.clis import personalise
from tests.agents.model_server import ModelServer
from tests.agents.room import Room


@pytest.fixture
def home(tmp_path, monkeypatch, server):
    """A user with a personal set-up and no login, and nothing of the real environment but PATH."""
    for name in list(os.environ):
        if name != "PATH" and not name.startswith(("PREFECT_", "PYTEST_")):
            monkeypatch.delenv(name)
    folder = tmp_path / "home"
    personalise(folder)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    # Whatever a CLI would send to its maker ends at the scripted server, which passes nothing on.
    monkeypatch.setenv("HTTPS_PROXY", server.url)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    return folder


@pytest.fixture
def server():
    with ModelServer() as running:
        yield running


@pytest.fixture
def new_attempt(tmp_path_factory, home):
    # A short path: Claude Code's own sandbox puts sockets in it, whose paths may have 108 bytes.
    slots, numbers = tmp_path_factory.mktemp("s"), count()

    def make(unreadable=(), timeout=120, prompt="Fix it.", **keys):
        slot = slots / str(next(numbers))
        folders = [slot / name for name in ("workspace", "scratch", "logs")]
        for folder in folders:
            folder.mkdir(parents=True)
        subprocess.run(["git", "init", "-q", folders[0]], check=True)
        return Attempt(prompt, *folders, supervisor, timeout, unreadable=(slot.parent, *unreadable), **keys)

    with Supervisor() as supervisor:
        yield make


@pytest.fixture
def room(tmp_path):
    with Supervisor() as supervisor:
        yield Room(tmp_path, supervisor)
