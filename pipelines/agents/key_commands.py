"""Runs the commands by which a user's settings get a key."""

from collections.abc import Mapping

from pipelines.agents.asking import spare_attempt
from pipelines.agents.launching import PROBE_SECONDS
from pipelines.errors import HarnessError
from pipelines.sandboxes import Unconfined
from pipelines.system.supervisor import Supervisor, shell, tail


def run_key_command(setting: str, command: str, env: Mapping[str, str]) -> str:
    """The user's own command, so it runs with the user's rights, away from the workspace."""
    with Supervisor() as supervisor, spare_attempt("", supervisor, PROBE_SECONDS) as attempt:
        if not attempt.launch(Unconfined(), shell(command), attempt.policy(env)).ok:
            raise HarnessError(f"{setting} failed: {tail(attempt.stderr, 300)}")
        return tail(attempt.stdout, 1 << 20)
