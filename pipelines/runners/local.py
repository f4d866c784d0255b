"""Runs trials on this machine."""

from collections.abc import Sequence

from pipelines.plan import Preflight
from pipelines.runners import Runner, TrialFunction
from pipelines.store import TrialFolders
from scorers.trial import Trial, TrialKey


class LocalRunner(Runner):
    cautions: Sequence[str] = ()

    def check_tools(self) -> None:
        self.cautions = self.harness.check_tools()

    def check_cases(self) -> Preflight:
        plan = self.harness.plan
        return (plan.preflight if plan.is_proved else self.harness.prove()).with_cautions(self.cautions)

    def run(self, attempt: TrialFunction, folders: TrialFolders, key: TrialKey) -> Trial:
        return attempt(self.harness, folders, key)
