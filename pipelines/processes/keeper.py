"""A small process that runs commands for leverlab, one at a time, and leaves none of their processes behind.

It adopts orphans, so a child that detaches is still found. It ends them when the command ends, and when its
standard input closes, which is how it learns that leverlab died. It runs as a script, and imports nothing of ours.
"""

import contextlib
import ctypes
import json
import os
import select
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

PR_SET_CHILD_SUBREAPER = 36
GRACE_SECONDS = 3.0


def wait(child: subprocess.Popen[bytes], seconds: float, wakeup: int, *, watch_stdin: bool) -> str:
    """Wait for the child: "exited", "timeout", or "stopped" if leverlab spoke or died."""
    deadline = time.monotonic() + seconds
    while child.poll() is None:
        if (left := deadline - time.monotonic()) <= 0:
            return "timeout"
        ready, _, _ = select.select([wakeup, 0] if watch_stdin else [wakeup], [], [], min(left, 3600))
        if wakeup in ready:
            os.read(wakeup, 4096)
        elif ready:
            return "stopped"
    return "exited"


def signal_group(child: subprocess.Popen[bytes], number: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, number)


def end_descendants() -> None:
    while True:
        try:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
        except ChildProcessError:
            return
        import psutil

        for process in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        time.sleep(0.002)


def run(request: dict[str, Any], wakeup: int) -> dict[str, Any]:
    started = time.monotonic()
    with (
        Path(request["stdin"]).open("rb") as stdin,
        Path(request["stdout"]).open("ab") as stdout,
        Path(request["stderr"]).open("ab") as stderr,
    ):
        child = subprocess.Popen(
            request["argv"],
            cwd=request["cwd"],
            env=request["env"],
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
    ending = wait(child, request["timeout"], wakeup, watch_stdin=True)
    seconds = time.monotonic() - started
    if ending != "exited":
        signal_group(child, signal.SIGINT)  # an agent CLI answers this by reporting what it spent
        wait(child, min(GRACE_SECONDS, request["timeout"]), wakeup, watch_stdin=False)
    signal_group(child, signal.SIGKILL)
    code = child.wait()
    end_descendants()
    return {"code": code, "seconds": seconds, "timed_out": ending == "timeout", "stopped": ending == "stopped"}


def main() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    wakeup, wakeup_writer = os.pipe()
    os.set_blocking(wakeup_writer, False)
    signal.set_wakeup_fd(wakeup_writer, warn_on_full_buffer=False)
    # Handlers, unlike ignored signals, are not inherited: commands start with the defaults.
    for number in (signal.SIGCHLD, signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    for line in sys.stdin.buffer:
        try:
            reply = run(json.loads(line), wakeup)
        except (OSError, ValueError) as error:
            reply = {"error": str(error)}
        with contextlib.suppress(BrokenPipeError):
            os.write(1, json.dumps(reply).encode() + b"\n")


if __name__ == "__main__":
    main()
