"""One bubblewrap sandbox for every agent CLI. `docs/safety.md` says what it does and does not stop."""

from pipelines.agents.sandbox.bubblewrap import LOGIN_FOLDER, Sandbox, check_sandbox

__all__ = ["LOGIN_FOLDER", "Sandbox", "check_sandbox"]
