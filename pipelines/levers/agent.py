"""What the levers that run an agent share."""

from pathlib import Path

from msgspec import UNSET

from conf.schema import AgentSpec, CaseSpec
from pipelines.errors import InputError
from pipelines.plan import AgentCase
from pipelines.plan.inputs import Input
from pipelines.plan.lever import Lever
from pipelines.spec import Loaded
from pipelines.system import git
from scorers.metrics import VALUE, Metric


class AgentLever(Lever[AgentCase]):
    def __init__(self, loaded: Loaded) -> None:
        super().__init__(loaded)
        self._repositories: dict[str, Path] = {}
        self._commits: dict[tuple[Path, str], str] = {}

    def agent(self, cases: list[AgentCase]) -> AgentSpec:
        return self.located(self.spec.agent, "agent", cases)

    def case(self, case: CaseSpec) -> AgentCase:
        if not (case.prompt or "").strip():
            raise InputError(f"case {case.id!r} has no prompt. Add one: it is what the agent is asked to do.")
        given = [key for key in ("input", "expected", "wrong") if getattr(case, key) is not UNSET]
        given += [key for key in ("args", "kwargs", "run", "python", "direction") if getattr(case, key) is not None]
        if given:
            raise InputError(
                f"case {case.id!r} sets {given[0]}, which only lever=function and lever=ref use. Remove it."
            )
        if (repo := case.repo or ".") not in self._repositories:
            self._repositories[repo] = self.repository(repo, self.key_of(case, "repo"))
        repository = self._repositories[repo]
        base = self.commit(repository, case.base or "HEAD", self.key_of(case, "base"))
        material = {"hidden": self.hidden(case, repository), "solution": self.solution(case, repository, base)}
        return AgentCase.of(case, repo=str(repository), base=base, **material, **self.surroundings(case))

    def solution(self, case: CaseSpec, repository: Path, base: str) -> str | None:
        if not case.solution:
            return None
        key = self.key_of(case, "solution")
        if (file := self.loaded.path(key, case.solution)).is_file():
            self.withheld_paths.append(file)
            return self.inputs.add(Input("file", str(file)))
        try:
            commit = self.commit(repository, case.solution, key)
        except InputError as error:
            raise InputError(f"{error} Or name a patch file; there is none at {file}.") from None
        return self.inputs.add(Input("commits", str(repository), commits=(base, commit)))

    def commit(self, repository: Path, ref: str, key: str) -> str:
        if (repository, ref) not in self._commits:
            self._commits[repository, ref] = git.resolve(repository, ref, key)
        return self._commits[repository, ref]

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

    def check_measurable(self, primary: Metric, cases: list[AgentCase]) -> None:
        if primary == VALUE:
            raise InputError("primary is value, which only lever=function and lever=ref measure. Choose another.")
        lacking = [case.id for case in cases if primary.check and primary not in case.checks]
        if lacking and not (self.spec.judge and len(lacking) == len(cases)):
            raise InputError(
                f"case {lacking[0]!r} has no {primary.check} command, so it cannot measure {primary.name}. "
                f"Set task.{primary.check}, or choose another primary metric, or turn the judge on with judge=claude."
            )
