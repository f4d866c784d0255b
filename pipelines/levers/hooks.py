"""Hooks against none, or against others."""

from conf.schema import AgentSpec
from pipelines.agents.additions import Addition
from pipelines.agents.events import Json
from pipelines.agents.hooks import WORD, command_of, handlers
from pipelines.errors import InputError
from pipelines.levers.adding import AdditionLever
from pipelines.levers.scripts import with_scripts
from pipelines.plan import AgentCase
from scorers.design import Traits


class HooksLever(AdditionLever):
    traits = Traits(noun="hook")
    hint = "a JSON file with hooks"

    def additions(self, key: str, given: str, agent: AgentSpec, cases: list[AgentCase]) -> list[Addition]:
        if not (found := list(handlers(Json.load_settings(file := self.file(key, given))["hooks"]))):
            form = '{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "…"}]}]}}'
            raise InputError(f"{key}: {file} has no hook. Write it as {form}.")
        addition = Addition(kind="hooks", name=str(file), input=self.copy_of(file, is_settings=True))
        words = (word for handler in found for word in WORD.findall(command_of(handler)))
        return [with_scripts(self, addition, words, file, cases)]
