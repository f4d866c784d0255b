"""The failures that users are told of in a sentence, and the exit statuses."""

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
