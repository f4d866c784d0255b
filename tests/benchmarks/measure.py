"""Times whole commands as a user starts them, from process start to exit."""

import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

LEVERLAB = str(Path(sys.executable).with_name("leverlab"))


@dataclass
class Measured:
    seconds: float
    megabytes: float  # the peak of the process and its descendants together
    out: str


class Stopwatch:
    def __init__(self, home):
        kept = {name: value for name, value in os.environ.items() if not name.startswith(("PREFECT_", "PYTHON"))}
        self.env = kept | {"XDG_STATE_HOME": f"{home}/state", "XDG_CACHE_HOME": f"{home}/cache", "DO_NOT_TRACK": "1"}
        self.env |= {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        self.prefect_env = {"PREFECT_HOME": f"{home}/prefect", "PREFECT_SERVER_ANALYTICS_ENABLED": "false"}

    def once(self, folder, *argv, code=0, env=None):
        with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
            started, peak = time.perf_counter(), 0
            options = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": err}
            process = subprocess.Popen(list(map(str, argv)), cwd=folder, env=self.env | (env or {}), **options)
            watched = psutil.Process(process.pid)
            while not wait(process, 0.5):
                with contextlib.suppress(psutil.Error):
                    peak = max(peak, sum(one.memory_info().rss for one in [watched, *watched.children(True)]))
            seconds = time.perf_counter() - started
            out.seek(0), err.seek(0)
            assert process.wait() == code, err.read()
            return Measured(seconds, peak / 1e6, out.read())

    def median(self, folder, *argv, runs=3, **options):
        """After one run that is not counted, which fills caches and migrates Prefect's database."""
        self.once(folder, *argv, **options)
        return statistics.median(self.once(folder, *argv, **options).seconds for _ in range(runs))

    def python(self, folder, code, runs=3):
        return self.median(folder, sys.executable, "-c", code, runs=runs, env=self.prefect_env)


def wait(process, seconds):
    """Unlike `Popen.wait` with a timeout, which sleeps up to 50 ms past the exit."""
    deadline = time.perf_counter() + seconds
    while process.poll() is None and time.perf_counter() < deadline:
        time.sleep(0.003)
    return process.returncode is not None
