"""Runs trials on this machine."""

from collections.abc import Sequence
from pathlib import Path

from pipelines.plan import Findings, Job
from pipelines.runners import Runner
from scorers.trial import Trial


class LocalRunner(Runner):
    cautions: Sequence[str] = ()

    def check_tools(self) -> None:
        self.cautions = self.bench.check_tools()

    def check_cases(self) -> Findings:
        findings = self.bench.plan.findings or self.bench.check_cases()
        findings.cautions = list(dict.fromkeys([*self.cautions, *findings.cautions]))
        return findings

    def attempt(self, results: Path, job: Job) -> Trial:
        from pipelines.orchestration.tasks import attempt

        return attempt(self.bench, results, job)
