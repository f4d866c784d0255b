"""Runs trials on this machine."""

from pathlib import Path

from pipelines.plan import Findings, Job
from pipelines.runners import Runner
from scorers.trial import Trial


class LocalRunner(Runner):
    def check_tools(self) -> list[str]:
        return self.bench.check_tools()

    def check_cases(self) -> Findings:
        return self.bench.check_cases()

    def attempt(self, results: Path, job: Job) -> Trial:
        from pipelines.orchestration.tasks import attempt

        return attempt(self.bench, results, job)
