"""What an arm adds to its agent. Each names one of the plan's inputs, and knows how it reaches a trial."""

from dataclasses import replace
from pathlib import Path

from msgspec import Struct

from pipelines.agents.base import Agent, Attempt
from pipelines.workspaces.tree import put


class Addition(Struct, frozen=True, tag_field="kind", tag=str.lower):
    input: str

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)

    def places(self, agent: Agent) -> list[str]:
        """Where in the workspace it lands, if there at all. Git and the diff overlook these in every arm."""
        raise NotImplementedError

    def install(self, copy: Path, agent: Agent, attempt: Attempt) -> Attempt:
        """The attempt with this added; `copy` is where the input lies."""
        raise NotImplementedError


class Skill(Addition, frozen=True):
    def places(self, agent: Agent) -> list[str]:
        return [f"{folder}/{Path(self.input).name}" for folder in agent.lever_folders]

    def install(self, copy: Path, agent: Agent, attempt: Attempt) -> Attempt:
        return replace(attempt, skill=copy)  # each agent has its own place for skills


class Instructions(Addition, frozen=True):
    def places(self, agent: Agent) -> list[str]:
        return [agent.instructions_file]

    def install(self, copy: Path, agent: Agent, attempt: Attempt) -> Attempt:
        put(copy, attempt.workspace, agent.instructions_file)
        return attempt


AnyAddition = Skill | Instructions
