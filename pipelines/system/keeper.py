"""A small process that runs commands for leverlab, one at a time, and leaves none of their processes behind.

It adopts orphans, so a child that detaches is still found. It ends them when the command ends, and when its
standard input closes, which is how it learns that leverlab died. It runs as a script, also under a project's own
Python (3.9 or later), so it uses the standard library alone.
"""

from __future__ import annotations

import contextlib
import ctypes
import json
import os
import runpy
import select
import signal
import subprocess
import sys
import time
import traceback
from pathlib import Path
from typing import Any, NoReturn

PR_SET_CHILD_SUBREAPER = 36
GRACE_SECONDS = 3.0
SIGNALS = (signal.SIGCHLD, signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def start(request: dict[str, Any]) -> int:
    with contextlib.ExitStack() as files:
        modes = {"stdin": "rb", "stdout": "ab", "stderr": "ab"}
        streams = [files.enter_context(Path(request[name]).open(mode)).fileno() for name, mode in modes.items()]
        if request["forked"]:
            return os.fork() or run_script(request, streams)
        stdin, stdout, stderr = streams
        options = {"cwd": request["cwd"], "env": request["env"], "start_new_session": True}
        child = subprocess.Popen(request["argv"], stdin=stdin, stdout=stdout, stderr=stderr, **options)
        child.returncode = 0  # we collect it ourselves
        return child.pid


def run_script(request: dict[str, Any], streams: list[int]) -> NoReturn:
    """In a fork, which is as clean as a new interpreter and ten times as quick to start."""
    code = 1
    try:
        os.setsid()
        signal.set_wakeup_fd(-1)
        for number in SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        for target, stream in enumerate(streams):
            os.dup2(stream, target)
        os.chdir(request["cwd"])
        for name in os.environ.keys() - request["env"].keys():
            del os.environ[name]
        os.environ.update({name: value for name, value in request["env"].items() if os.environ.get(name) != value})
        sys.argv = request["argv"]
        runpy.run_path(sys.argv[0], run_name="__main__")
        code = 0
    except BaseException:
        traceback.print_exc()
    finally:
        with contextlib.suppress(Exception):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(code)


def wait(child: int, seconds: float, watched: list[int]) -> int | str:
    """The child's exit status; else "timeout", or "stopped" if our standard input is watched and closes."""
    deadline = time.monotonic() + seconds
    while not (ended := os.waitpid(child, os.WNOHANG))[0]:
        if (left := deadline - time.monotonic()) <= 0:
            return "timeout"
        ready, _, _ = select.select(watched, [], [], min(left, 3600))
        if ready == [0]:
            return "stopped"
        if ready:
            os.read(max(ready), 4096)
    return os.waitstatus_to_exitcode(ended[1])


def signal_group(child: int, number: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(child, number)


def end_descendants() -> None:
    """Each one that we kill hands its own children to us, so this goes on until there are none."""
    while True:
        try:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
        except ChildProcessError:
            return
        for stat in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError, IndexError):
                if int((stat / "stat").read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                    os.kill(int(stat.name), signal.SIGKILL)
        time.sleep(0.002)


def run(request: dict[str, Any], wakeup: int) -> dict[str, Any]:
    started = time.monotonic()
    child = start(request)
    ending = code = wait(child, request["timeout"], [0, wakeup])
    seconds = time.monotonic() - started
    if isinstance(code, str):
        signal_group(child, signal.SIGINT)  # an agent CLI answers this by reporting what it spent
        code = wait(child, min(GRACE_SECONDS, request["timeout"]), [wakeup])
    signal_group(child, signal.SIGKILL)
    if isinstance(code, str):
        os.kill(child, signal.SIGKILL)  # it may have left its group
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    end_descendants()
    return {"code": code, "seconds": seconds, "timed_out": ending == "timeout", "stopped": ending == "stopped"}


def main() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    wakeup, wakeup_writer = os.pipe()
    os.set_blocking(wakeup_writer, False)
    signal.set_wakeup_fd(wakeup_writer, warn_on_full_buffer=False)
    # Handlers, unlike ignored signals, are not inherited: commands start with the defaults.
    for number in SIGNALS:
        signal.signal(number, lambda *_: None)
    for line in sys.stdin.buffer:
        try:
            reply = run(json.loads(line), wakeup)
        except (OSError, ValueError) as error:
            reply = {"error": str(error)}
        with contextlib.suppress(BrokenPipeError):
            os.write(1, json.dumps(reply).encode() + b"\n")


if __name__ == "__main__":
    del sys.path[0]  # this folder's modules are not the project's
    main()
