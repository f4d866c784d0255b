"""A stand-in that spends nothing: the bundled script, run like any other command."""

import sys
from typing import Any, ClassVar

from pipelines.agents.additions import Added
from pipelines.agents.base import AgentRun, Attempt
from pipelines.agents.command import Command
from pipelines.spec import EXAMPLE

SCRIPT = EXAMPLE / "simulated_agent.py"


class Simulated(Command):
    simulated = True
    cautions: ClassVar[list[str]] = []

    @property
    def argv(self) -> list[str]:
        facts = ["{prompt_file}", "{usage_file}", "{model}", self.lever_folders[0]]
        return [self.spec.bin or sys.executable, "-IS", str(SCRIPT), *facts, *self.spec.args]

    @property
    def cli(self) -> str:
        return self.spec.name or self.spec.kind

    def add_effort(self, added: Added, attempt: Attempt) -> None:
        attempt.setup.args.append(f"--effort={added.options['level']}")

    def add_plugin(self, added: Added, attempt: Attempt) -> None:
        """The script is only told that it has one."""
        attempt.setup.args.append("--helped")

    add_mcp = add_hooks = add_system_prompt = add_plugin

    def launch(self, attempt: Attempt, argv: list[str]) -> AgentRun:
        run = super().launch(attempt, [*argv, str(attempt.seed)])
        run.model = self.spec.model or "simulated"
        return run

    def ask(self, attempt: Attempt, schema: dict[str, Any]) -> AgentRun:
        return self.launch(attempt, [*self.argv, "--judge"])
