"""What the levers that call code, and run no agent, share."""

from pathlib import Path

from msgspec import UNSET

from conf.schema import UNCONFIRMED, CaseSpec
from pipelines.errors import InputError
from pipelines.plan import CodeCase
from pipelines.plan.inputs import Input
from pipelines.plan.lever import Lever
from pipelines.system import git
from pipelines.workspaces.history import Checkout
from scorers.design import Traits
from scorers.metrics import PASSED, SECONDS, VALUE, Metric

WORKTREE = "WORKTREE"
AGENT_KEYS = ("prompt", "files", "hidden", "graders", "solution", "test_report", "should_activate")


class CodeLever(Lever[CodeCase]):
    traits = Traits(calls_code=True)

    def case(self, case: CaseSpec) -> CodeCase:
        if (case.input is UNSET) == (case.args is None and case.kwargs is None):
            raise InputError(f"case {case.id!r} needs an input. Give it either input, or args and kwargs.")
        if given := [key for key in AGENT_KEYS if getattr(case, key) not in (None, ())]:
            raise InputError(f"case {case.id!r} sets {given[0]}, which only an agent would use. Remove it.")
        if case.expected is UNSET and not case.direction:
            raise InputError(f"case {case.id!r} has no expected answer. Add one, or set task.direction for a number.")
        python = case.python
        if python and "/" in python:
            python = str(self.loaded.folder_of(self.key_of(case, "python")) / Path(python).expanduser())
        return CodeCase.of(case, python=python, **self.surroundings(case))

    def check_measurable(self, primary: Metric, cases: list[CodeCase]) -> None:
        if open_labels := [case.id for case in cases if case.expected == UNCONFIRMED]:
            raise InputError(
                f'expected is still "{UNCONFIRMED}" in {", ".join(open_labels[:10])}: no one has confirmed the label. '
                "Write the right answer, or remove the case."
            )
        for key in ("direction", "repo", "python"):
            if len({getattr(case, key) for case in cases}) > 1:
                raise InputError(f"the cases differ in {key}, which must hold for all. Set it once, as task.{key}.")
        measured = (VALUE if cases[0].direction else PASSED, SECONDS)
        if primary not in measured:
            raise InputError(f"primary is {primary.name}, which these cases do not measure. Choose {measured[0].name}.")
        for key in ("judge", "grader", "budget_usd", "max_turns"):
            if getattr(self.spec, key) is not None:
                raise InputError(f"{key} is set, but lever={self.spec.lever.kind} runs no agent. Remove it.")

    def checkout(self, repository: Path, ref: str, key: str) -> Checkout:
        if ref != WORKTREE:
            return Checkout(str(repository), git.resolve(repository, ref, key))
        patch = self.inputs.add(Input("worktree", str(repository)))
        return Checkout(str(repository), git.resolve(repository, "HEAD", key), patch)
