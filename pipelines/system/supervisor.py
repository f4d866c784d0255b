"""The calling side of the keepers (see `keeper.py`)."""

import contextlib
import json
import os
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from msgspec import Struct

from pipelines.errors import HarnessError

KEEPER = Path(__file__).with_name("keeper.py")
NOTHING = Path(os.devnull)


class Finished(Struct, frozen=True):
    code: int  # negative: the signal that ended it
    seconds: float
    timed_out: bool = False
    stopped: bool = False  # `Supervisor.stop` ended it, or came first

    @property
    def ok(self) -> bool:
        return self.code == 0 and not (self.timed_out or self.stopped)


class Supervisor:
    """Runs commands from any number of threads. Output goes to files, so its size costs no memory."""

    def __init__(self) -> None:
        self.stopping = threading.Event()
        self._lock = threading.Lock()
        self._keepers: list[subprocess.Popen[bytes]] = []
        self._idle: dict[str, list[subprocess.Popen[bytes]]] = {}  # by interpreter

    def run(
        self,
        argv: Sequence[str],
        *,
        cwd: Path,
        env: Mapping[str, str],
        timeout: float,
        stdout: Path,
        stderr: Path | None = None,
        stdin: Path = NOTHING,
        python: str | None = None,
    ) -> Finished:
        """Append the command's output to the files; with no `stderr`, both streams go to `stdout`.

        With `python`, `argv` is a script and its arguments, run in a fork of that interpreter.
        """
        paths = {"cwd": cwd, "stdin": stdin, "stdout": stdout, "stderr": stderr or stdout}
        request = {"argv": list(argv), "env": {**env, "PWD": str(cwd)}, "timeout": timeout, "forked": bool(python)}
        request |= {name: str(path.absolute()) for name, path in paths.items()}
        with self._lock:
            if self.stopping.is_set():
                return Finished(code=-1, seconds=0, stopped=True)
            idle = self._idle.setdefault(python or sys.executable, [])
            idle[:] = [keeper for keeper in idle if keeper.poll() is None]
            keeper = idle.pop() if idle else self._start_keeper(python or sys.executable)
            assert keeper.stdin and keeper.stdout
            keeper.stdin.write(json.dumps(request).encode() + b"\n")
            keeper.stdin.flush()
        if not (line := keeper.stdout.readline()):
            raise HarnessError(f"the process that watched {argv[0]} was killed")
        with self._lock:
            idle.append(keeper)
        reply = json.loads(line)
        if "error" in reply:
            raise HarnessError(f"could not start {argv[0]}: {reply['error']}")
        return Finished(**reply)

    def stop(self) -> None:
        """End what is running, and start nothing more."""
        with self._lock:
            self.stopping.set()
            for keeper in self._keepers:
                assert keeper.stdin
                with contextlib.suppress(BrokenPipeError):
                    keeper.stdin.close()

    def close(self) -> None:
        self.stop()
        for keeper in self._keepers:
            keeper.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _start_keeper(self, python: str) -> subprocess.Popen[bytes]:
        # In a session of its own, so that it outlives a signal to our whole process group.
        keeper = subprocess.Popen(
            [python, "-B", str(KEEPER)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._keepers.append(keeper)
        return keeper


def shell(command: str) -> list[str]:
    return ["/bin/sh", "-c", command]


def tail(log: Path, size: int = 600) -> str:
    """The end of a log, to quote in a message."""
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - size))
        return file.read().decode(errors="replace").strip()
