"""What the levers that call code, and run no agent, share."""

from pathlib import Path

from msgspec import UNSET
from msgspec.structs import replace

from conf.schema import UNCONFIRMED, CaseSpec, Spec
from pipelines import git
from pipelines.errors import InputError
from pipelines.levers.base import Lever
from pipelines.plan import Input
from pipelines.workspaces.history import Checkout

WORKTREE = "WORKTREE"
AGENT_KEYS = ("prompt", "hidden", "should_activate")


class CallLever(Lever):
    bench = "pipelines.benches.call.CallBench"

    def case(self, case: CaseSpec) -> CaseSpec:
        if (case.input is UNSET) == (case.args is None and case.kwargs is None):
            raise InputError(f"case {case.id!r} needs an input. Give it either input, or args and kwargs.")
        if given := [key for key in AGENT_KEYS if getattr(case, key) is not None]:
            raise InputError(f"case {case.id!r} sets {given[0]}, which only an agent would use. Remove it.")
        if case.expected is UNSET and not case.direction:
            raise InputError(f"case {case.id!r} has no expected answer. Add one, or set task.direction for a number.")
        if case.python and "/" in case.python:
            folder = self.loaded.folder_of(self.key_of(case, "python"))
            return replace(case, python=str(folder / Path(case.python).expanduser()))
        return case

    def check_measurable(self, spec: Spec, cases: list[CaseSpec]) -> None:
        if open_labels := [case.id for case in cases if case.expected == UNCONFIRMED]:
            raise InputError(
                f'expected is still "{UNCONFIRMED}" in {", ".join(open_labels[:10])}: no one has confirmed the label. '
                "Write the right answer, or remove the case."
            )
        for key in ("direction", "repo", "python"):
            if len({getattr(case, key) for case in cases}) > 1:
                raise InputError(f"the cases differ in {key}, which must hold for all. Set it once, as task.{key}.")
        measured = ("value" if cases[0].direction else "passed", "seconds")
        if spec.primary not in measured:
            raise InputError(f"primary is {spec.primary}, which these cases do not measure. Choose {measured[0]}.")
        for key in ("judge", "budget_usd", "max_turns"):
            if getattr(spec, key) is not None:
                raise InputError(f"{key} is set, but lever={spec.lever.kind} runs no agent. Remove it.")

    def checkout(self, repository: Path, ref: str, key: str) -> Checkout:
        if ref != WORKTREE:
            return Checkout(str(repository), git.resolve(repository, ref, key))
        patch = self.inputs.add(Input("worktree", str(repository)))
        return Checkout(str(repository), git.resolve(repository, "HEAD", key), patch)
