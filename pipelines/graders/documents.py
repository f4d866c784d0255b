"""The text of a submitted file, for a rubric's model and for patterns."""

import io
import signal
import subprocess
import sys
from pathlib import Path, PurePath

from pipelines.graders.formats.reader import FORMATS, Outcome
from pipelines.system.environment import leverlab_environment

READER = Path(__file__).with_name("formats") / "reader.py"
MOST_BYTES = 64 << 20  # of a file, and of its text
MOST_MEMORY = 1 << 30
MOST_CPU_SECONDS = 60  # not the clock's, so that a busy machine gives the same grade


class Binary(Exception):
    """The file has no text to give."""


class Corrupt(Exception):
    """The document is not valid in the format that its name claims."""


class Unread(Exception):
    """Reading the file passed a limit of size, memory or time, or the reader broke: nothing is known of it."""


def text_of(name: str, content: bytes) -> str:
    if len(content) > MOST_BYTES:
        raise Unread(f"{name} is larger than {MOST_BYTES >> 20} MiB")
    if (suffix := PurePath(name).suffix.lower()) in FORMATS:
        content = _extracted(name, suffix, content)
    elif b"\0" in content:
        raise Binary(f"{name} is not text")
    return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig", errors="replace").read()


def _extracted(name: str, suffix: str, content: bytes) -> bytes:
    """In a process of its own, as a thread can be neither limited nor stopped."""
    limits = map(str, (MOST_BYTES, MOST_MEMORY, MOST_CPU_SECONDS))
    argv = [sys.executable, "-P", str(READER), suffix, *limits]
    done = subprocess.run(argv, input=content, capture_output=True, env=leverlab_environment())
    reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2][:300]
    if done.returncode == Outcome.READ:
        return done.stdout
    if done.returncode == Outcome.NO_TEXT:
        raise Binary(f"{name} has no text to give: {reason}")
    if done.returncode == Outcome.INVALID:
        raise Corrupt(f"{name} is not a valid {suffix} file: {reason}")
    if done.returncode == Outcome.TOO_LARGE:
        raise Unread(f"{name} is too large to read: {reason}")
    if done.returncode == -signal.SIGXCPU:
        raise Unread(f"{name} takes more than {MOST_CPU_SECONDS} s to read")
    raise Unread(f"{name} could not be read (exit status {done.returncode}): {reason}")
