"""One agent CLI against another. That changes prompts, tools and often the model at once, so it is confounded."""

from conf.schema import Setting
from pipelines.agents import make_agent
from pipelines.levers.agent import AgentLever
from pipelines.plan import AgentCase, Arm
from pipelines.spec import agent_block
from scorers.design import Traits


class CliLever(AgentLever):
    traits = Traits(sets="cli")
    hint = "an agent kind, such as codex, or an agent block"

    def arms(self, cases: list[AgentCase]) -> list[Arm]:
        return [self.arm(key, given, cases) for key, given in self.settings()]

    def arm(self, key: str, given: Setting, cases: list[AgentCase]) -> Arm:
        # A bare kind that the spec's own agent block describes means that block.
        agent = (
            self.agent(cases) if given == self.spec.agent.kind else self.located(agent_block(given, key), key, cases)
        )
        cli = make_agent(agent).cli
        return Arm(name=agent.name or cli, setting={"cli": cli, "model": agent.model or "its default"}, agent=agent)
