"""A text that is appended to the CLI's own system prompt."""

from conf.schema import AgentSpec
from pipelines.agents.additions import Addition
from pipelines.agents.instructions import text_of
from pipelines.errors import InputError
from pipelines.levers.adding import AdditionLever
from pipelines.plan import AgentCase
from scorers.design import Traits


class SystemPromptLever(AdditionLever):
    traits = Traits(noun="system prompt")
    hint = "a text file"

    def additions(self, key: str, given: str, agent: AgentSpec, cases: list[AgentCase]) -> list[Addition]:
        if not text_of(file := self.file(key, given)).strip():
            raise InputError(f"{key}: {file} is empty. Write the prompt in it.")
        return [Addition(kind="system_prompt", name=str(file), input=self.copy_of(file))]
