"""An instructions file against the repository as it is, or against another file."""

from pathlib import Path

from conf.schema import AgentSpec
from pipelines.agents import make_agent
from pipelines.agents.additions import Instructions
from pipelines.errors import InputError
from pipelines.levers.agent import AgentLever
from pipelines.plan import AgentCase, Arm
from pipelines.plan.inputs import Input


class InstructionsLever(AgentLever):
    hint = "a Markdown file"

    def arms(self, cases: list[AgentCase]) -> list[Arm]:
        agent = self.agent(cases)
        arms = [self.arm(key, given, agent, cases) for key, given in self.named(needs_baseline=False)]
        if self.spec.lever.baseline is None:
            arms.insert(0, Arm(name="baseline", setting={"instructions": "the repository's own"}, agent=agent))
        return arms

    def arm(self, key: str, given: str, agent: AgentSpec, cases: list[AgentCase]) -> Arm:
        file = self.loaded.path(key, given)
        if not file.is_file():
            raise InputError(f"{key}: the instructions file {file} does not exist. Name a Markdown file.")
        # An edit to the repository's own file is tried against that file as committed, which must therefore stay.
        if not any(file == Path(case.repo, make_agent(agent).instructions_file) for case in cases):
            self.withheld_paths.append(file)
        copy = self.inputs.add(Input("file", str(file)))
        return Arm(name=file.stem, setting={"instructions": given}, agent=agent, additions=(Instructions(copy),))
