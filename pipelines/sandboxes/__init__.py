"""Runs a command under a policy. `docs/safety.md` says what a sandbox does and does not stop."""

import sys
from functools import cache

from pipelines.sandboxes.base import Invocation, Policy, Sandbox, Unconfined
from pipelines.sandboxes.bridged import LOGIN_FOLDER
from pipelines.sandboxes.bubblewrap import Bubblewrap
from pipelines.sandboxes.packages import package_names
from pipelines.sandboxes.runtime import SandboxRuntime
from pipelines.sandboxes.view import release_cautions

__all__ = [
    "LOGIN_FOLDER",
    "Bubblewrap",
    "Invocation",
    "Policy",
    "Sandbox",
    "SandboxRuntime",
    "Unconfined",
    "machine_sandbox",
    "package_names",
    "release_cautions",
]


@cache
def machine_sandbox() -> Sandbox:
    """The kind that suits this machine. Its `fault` says whether it works here."""
    return SandboxRuntime() if sys.platform == "darwin" else Bubblewrap()
