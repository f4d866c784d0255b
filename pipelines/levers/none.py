"""Two identical arms (A/A), which show how large a difference chance alone makes."""

from conf.schema import CaseSpec
from pipelines.levers.agent import AgentLever
from pipelines.plan import Arm


class NoLever(AgentLever):
    def arms(self, cases: list[CaseSpec]) -> list[Arm]:
        agent = self.agent(cases)
        return [Arm(name=name, setting={"lever": "none"}, agent=agent) for name in ("baseline", "twin")]
