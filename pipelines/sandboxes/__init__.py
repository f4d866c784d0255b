"""Runs a command under a policy. `docs/safety.md` says what a sandbox does and does not stop."""

from functools import cache

from pipelines.sandboxes.base import Invocation, Policy, Sandbox, Unconfined
from pipelines.sandboxes.bridged import LOGIN_FOLDER
from pipelines.sandboxes.bubblewrap import Bubblewrap

__all__ = ["LOGIN_FOLDER", "Bubblewrap", "Invocation", "Policy", "Sandbox", "Unconfined", "machine_sandbox"]


@cache
def machine_sandbox() -> Sandbox:
    """The kind that suits this machine. Its `fault` says whether it works here."""
    return Bubblewrap()
