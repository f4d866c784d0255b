"""Proves that a case fails with no work done and passes with the true commit, every time."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from pipelines.authoring.mining.commits import Commit, PassedOver
from pipelines.graders.checks import CheckRun, Checks
from pipelines.plan import AgentCase, Proof
from pipelines.system.supervisor import Supervisor, tail
from pipelines.workspaces.slots import Slot
from scorers.layout import SETUP_LOG
from scorers.metrics import BUILD, PASSED, Metric

SLOW_SUITE_SECONDS = 20  # past this, a case runs only the commit's own test files
FEWEST_ROUNDS, MOST_ROUNDS = 3, 8
SPARE_SECONDS = 8  # quick tests get further rounds, within this time


def must_fail(on_parent: CheckRun) -> None:
    if on_parent.ok:
        raise PassedOver("has tests that already pass on its parent")
    if on_parent.finished.timed_out or on_parent.broken:
        raise PassedOver("has tests that hang or cannot run on its parent", on_parent.output)


@dataclass
class Verifier:
    slot: Slot
    supervisor: Supervisor
    commit: Commit

    def check(self, case: AgentCase, metric: Metric = PASSED, work: Callable[[Path], None] | None = None) -> CheckRun:
        """`case.hidden` is an absolute path here."""
        checks, proof = Checks(case, self.supervisor, Path("/")), Proof(solved=True, source=tuple(self.commit.sources))
        runs = checks.rehearse(self.slot, proof, work, (BUILD, metric)).runs
        if metric not in runs:
            raise PassedOver("cannot be set up itself", tail(self.slot.logs / SETUP_LOG))
        return runs[metric]

    def with_passing_tests(self, case: AgentCase, narrowed: str | None) -> AgentCase:
        """The whole suite, which also catches what a fix breaks; if that fails or is slow, the commit's tests."""
        patience = min(case.check_timeout, SLOW_SUITE_SECONDS) if narrowed else case.check_timeout
        if (checked := self.check(replace(case, check_timeout=patience), work=self.commit.apply)).ok:
            return case
        if narrowed and (checked := self.check(own := replace(case, test=narrowed), work=self.commit.apply)).ok:
            return own
        raise PassedOver("has tests that fail on the commit itself", checked.output)

    def verified(self, case: AgentCase, narrowed: str | None) -> AgentCase:
        """The case with the checks that hold for it; else raise `PassedOver`."""
        first = self.check(replace(case, test=narrowed or case.test))
        if first.ok or not narrowed:
            must_fail(first)
        case = self.with_passing_tests(case, narrowed)
        if narrowed and case.test != narrowed:
            must_fail(self.check(case))
        elif narrowed:
            must_fail(first)
        started = time.monotonic()
        for rounds in range(1, MOST_ROUNDS):
            if rounds >= FEWEST_ROUNDS and time.monotonic() - started > SPARE_SECONDS:
                break
            if not self.check(case, work=self.commit.apply).ok or self.check(case).ok:
                raise PassedOver("has flaky tests")
        # A lint or build that even the true commit fails would tell nothing about an agent.
        unfit = [
            str(metric.check)
            for metric in case.checks
            if metric != PASSED
            and (not self.check(case, metric, self.commit.apply).ok or self.check(case, metric).broken)
        ]
        return replace(case, **dict.fromkeys(unfit, ""))
