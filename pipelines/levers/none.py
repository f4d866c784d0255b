"""Two identical arms (A/A), which show how large a difference chance alone makes."""

from pipelines.levers.agent import AgentLever
from pipelines.plan import AgentCase, Arm
from scorers.design import Traits


class NoLever(AgentLever):
    traits = Traits(identical=True)

    def arms(self, cases: list[AgentCase]) -> list[Arm]:
        agent = self.agent(cases)
        return [Arm(name=name, setting={"lever": "none"}, agent=agent) for name in ("baseline", "twin")]
