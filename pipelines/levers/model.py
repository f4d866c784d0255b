"""One model against another, in the same CLI."""

from msgspec.structs import replace

from conf.schema import CaseSpec
from pipelines.levers.agent import AgentLever
from pipelines.plan import Arm


class ModelLever(AgentLever):
    hint = "a model's name"

    def arms(self, cases: list[CaseSpec]) -> list[Arm]:
        agent = self.agent(cases)
        models = [model for _, model in self.named(needs_baseline=agent.model is None)]
        if self.spec.lever.baseline is None and agent.model:
            models.insert(0, agent.model)
        return [Arm(name=model, setting={"model": model}, agent=replace(agent, model=model)) for model in models]
