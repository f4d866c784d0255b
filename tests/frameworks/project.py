"""A tiny project, whose test command runs as a trial's does."""

import os
import shutil
import subprocess
import tempfile
import textwrap
import time
from pathlib import Path

import pytest

from pipelines.graders.frameworks import read_run, recording
from tests.lab import ROOT

TOOLCHAINS = ROOT / ".toolchains"
NODE_MODULES = TOOLCHAINS / "node_modules"
PROGRAMS = f"{TOOLCHAINS}/go/bin:{NODE_MODULES}/.bin"


def needs_toolchain(program):
    """As `needs`, but it also looks where `.ci/install-toolchains` installs."""
    found = shutil.which(program, path=f"{PROGRAMS}:{os.environ['PATH']}")
    return pytest.mark.skipif(not found and not os.environ.get("CI"), reason=f"needs {program}")


class Project:
    def __init__(self, parent):
        self.parent = parent
        self.root = parent / "the project"
        self.root.mkdir()
        self.log = parent / "log"
        self.records = "the records"
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
        self.env.update(
            PATH=f"{PROGRAMS}:{os.environ['PATH']}",
            PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",
            GOCACHE=str(TOOLCHAINS / "go-cache"),
            GOPROXY="off",
            CARGO_NET_OFFLINE="true",
            CARGO_TARGET_DIR=str(parent / "target"),
            npm_config_update_notifier="false",
        )

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(textwrap.dedent(text).lstrip("\n"))

    def run(self, command, test_report=None):
        self.folder = Path(tempfile.mkdtemp(prefix=self.records, dir=self.parent))
        env = {**self.env, **recording(self.env, self.folder, self.root)}
        started = time.time_ns()
        with self.log.open("wb") as log:
            done = subprocess.run(
                command, shell=True, cwd=self.root, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        self.status, self.output = done.returncode, self.log.read_text(errors="replace")
        print(self.output)
        return read_run(self.folder, self.root, self.log, started, test_report)

    def read(self, output="", test_report=None, started=0):
        """As after a command that printed `output` and started no hook."""
        self.log.write_bytes(output if isinstance(output, bytes) else output.encode())
        return read_run(self.parent / "records", self.root, self.log, started, test_report)


def outcomes(run, prefix=""):
    """By id, with `excused` for a skip that the test declares."""
    assert len({test.id for test in run.tests}) == len(run.tests)
    return {test.id.removeprefix(prefix): "excused" if test.excused else test.outcome for test in run.tests}
