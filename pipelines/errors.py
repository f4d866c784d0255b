"""The failures that users are told of in a sentence, and the exit statuses."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum


class Exit(IntEnum):
    RAN = 0
    GATE_FAILED = 1
    BAD_INPUT = 2
    INCOMPLETE = 3
    INTERRUPTED = 130


class InputError(Exception):
    """A bad spec or input, found before anything was spent. The message names the cause, then the mend."""


class HarnessError(Exception):
    """leverlab, not the agent, failed during a trial."""


class IncompleteError(Exception):
    """A run ended before it could write its result. The message gives the command that resumes it."""


class Stopped(Exception):
    """The run is ending, and this work was cut short."""


@contextmanager
def workspace_faults() -> Iterator[None]:
    """Before anything is spent, a failure of the harness is the user's to mend."""
    try:
        yield
    except (HarnessError, OSError) as error:
        raise InputError(f"a workspace could not be made: {error}. Check the repository and TMPDIR.") from None
