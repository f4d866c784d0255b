"""One git ref against another: each case's input is piped to `task.run` in a checkout of each."""

from conf.schema import CaseSpec
from pipelines.errors import InputError
from pipelines.levers.code import WORKTREE, CodeLever
from pipelines.plan import Arm, Call, CodeCase


class RefLever(CodeLever):
    hint = f"a git ref, or {WORKTREE} for the uncommitted work"

    def case(self, case: CaseSpec) -> CodeCase:
        if not case.run:
            raise InputError("task.run is not set. Name the command that reads a case's input and prints the answer.")
        if case.args is not None or case.kwargs is not None:
            raise InputError(f"case {case.id!r} has args or kwargs, but a command reads its standard input. Use input.")
        return super().case(case)

    def arms(self, cases: list[CodeCase]) -> list[Arm]:
        repository = self.repository(cases[0].repo, self.key_of(cases[0], "repo"))
        arms = []
        for key, ref in self.named():
            checkout = self.checkout(repository, ref, key)
            setting = {
                "ref": ref,
                "commit": checkout.commit[:12] + (" with uncommitted work" if checkout.patch else ""),
            }
            arms.append(Arm(name=ref, setting=setting, call=Call(folder=".", checkout=checkout)))
        return arms
