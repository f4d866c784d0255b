"""What the levers that run an agent share."""

from pathlib import Path

from msgspec import UNSET
from msgspec.structs import replace

from conf.schema import AgentSpec, CaseSpec, Spec
from pipelines.errors import InputError
from pipelines.levers.base import Lever
from pipelines.plan import Input

CHECK_OF_METRIC = {"passed": "test", "lint": "lint", "build": "build"}


class AgentLever(Lever):
    bench = "pipelines.benches.agent.AgentBench"

    def agent(self, cases: list[CaseSpec]) -> AgentSpec:
        return self.located(self.spec.agent, "agent", cases)

    def case(self, case: CaseSpec) -> CaseSpec:
        if not (case.prompt or "").strip():
            raise InputError(f"case {case.id!r} has no prompt. Add one: it is what the agent is asked to do.")
        given = [key for key in ("input", "expected", "wrong") if getattr(case, key) is not UNSET]
        given += [key for key in ("args", "kwargs", "run", "python", "direction") if getattr(case, key) is not None]
        if given:
            raise InputError(
                f"case {case.id!r} sets {given[0]}, which only lever=function and lever=ref use. Remove it."
            )
        repository, commit = self.commit(case, case.base or "HEAD", self.key_of(case, "base"))
        return replace(case, repo=str(repository), base=commit, hidden=self.hidden(case, repository))

    def hidden(self, case: CaseSpec, repository: Path) -> str | None:
        if not case.hidden:
            return None
        folder = self.loaded.path(self.key_of(case, "hidden"), case.hidden)
        if not folder.is_dir() or repository.is_relative_to(folder):
            raise InputError(
                f"case {case.id!r}: hidden is {folder}, which is not a folder of hidden files. "
                "Name a folder that holds only them, laid out as in the repository."
            )
        self.withheld_paths.append(folder)
        return self.inputs.add(Input("folder", str(folder)))

    def check_measurable(self, spec: Spec, cases: list[CaseSpec]) -> None:
        if spec.primary == "value":
            raise InputError("primary is value, which only lever=function and lever=ref measure. Choose another.")
        if (check := CHECK_OF_METRIC.get(spec.primary or "")) is None:
            return
        lacking = [case.id for case in cases if not getattr(case, check)]
        if lacking and not (spec.judge and len(lacking) == len(cases)):
            raise InputError(
                f"case {lacking[0]!r} has no {check} command, so it cannot measure {spec.primary}. "
                f"Set task.{check}, or choose another primary metric, or turn the judge on with judge=claude."
            )
