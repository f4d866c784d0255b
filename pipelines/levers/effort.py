"""One level of reasoning effort against the usual one, or against another."""

from conf.schema import AgentSpec
from pipelines.agents.additions import Addition
from pipelines.levers.adding import AdditionLever
from pipelines.plan import AgentCase
from scorers.design import Traits


class EffortLever(AdditionLever):
    traits = Traits(noun="effort")
    hint = "a level, such as low"
    nothing = "the usual one"

    def name_of(self, key: str, given: str) -> str:
        return given.lower()

    def additions(self, key: str, given: str, agent: AgentSpec, cases: list[AgentCase]) -> list[Addition]:
        return [Addition(kind="effort", name="effort", options={"level": given.lower()})]
