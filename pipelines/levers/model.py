"""One model against another, in the same CLI."""

from msgspec.structs import replace

from pipelines.levers.agent import AgentLever
from pipelines.plan import AgentCase, Arm
from scorers.design import Traits


class ModelLever(AgentLever):
    traits = Traits(sets="model")
    hint = "a model's name"

    def arms(self, cases: list[AgentCase]) -> list[Arm]:
        agent = self.agent(cases)
        models = [model for _, model in self.named(needs_baseline=agent.model is None)]
        if self.spec.lever.baseline is None and agent.model:
            models.insert(0, agent.model)
        return [Arm(name=model, setting={"model": model}, agent=replace(agent, model=model)) for model in models]
