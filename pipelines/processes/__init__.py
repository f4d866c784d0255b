"""Runs users' and agents' commands under a time limit, and leaves none of their processes behind."""

from pipelines.processes.environment import check_environment, is_secret, redact_file, redacted, user_environment
from pipelines.processes.supervisor import Finished, Supervisor, shell, tail

__all__ = [
    "Finished",
    "Supervisor",
    "check_environment",
    "is_secret",
    "redact_file",
    "redacted",
    "shell",
    "tail",
    "user_environment",
]
