"""Proves that a case fails with no work done and passes with the true commit, as a run would before spending."""

import time
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from pipelines.authoring.mining.commits import Commit, PassedOver
from pipelines.errors import InputError
from pipelines.graders.checks import CheckRun, Checks
from pipelines.plan import AgentCase, Proof
from pipelines.system.redaction import Secrets
from pipelines.system.supervisor import Supervisor, tail
from pipelines.trials.proving import Proved, Prover
from pipelines.trials.remembering import remember
from pipelines.trials.walls import with_outcome
from pipelines.workspaces.slots import Slot
from scorers.layout import SETUP_LOG
from scorers.metrics import BUILD, LINT, PASSED, Metric

SLOW_SUITE_SECONDS = 20  # past this, a case runs only the commit's own test files
Commands = dict[str, str | None]


@dataclass
class Lessons:
    """What one commit shows, and the next need not learn again."""

    slow_suites: set[tuple[str, str | None]] = field(default_factory=set)  # by folder and command
    idle_skips: set[str] = field(default_factory=set)


@dataclass
class Shown:
    """The quickest commands that tell the commit from its parent, and how they ended on each."""

    commands: Commands
    on_base: CheckRun
    solved: CheckRun

    @property
    def broken_tests(self) -> set[str]:
        """Those that fail even with the commit, as old tests do on newer tools."""
        return with_outcome(self.solved, "failed")

    @property
    def mends_something(self) -> bool:
        """A test that the commit breaks, or a file that does not load, is no mere age."""
        if self.solved.ok or not (tests := self.solved.tests):
            return self.solved.ok
        passing, passed_before = with_outcome(self.solved, "passed"), with_outcome(self.on_base, "passed")
        is_whole = not (tests.unloaded or self.solved.finished.timed_out or with_outcome(self.solved, "listed"))
        mended = passing & with_outcome(self.on_base, "failed")
        return is_whole and bool(mended and self.broken_tests) and self.broken_tests.isdisjoint(passed_before)


@dataclass
class Verifier:
    """Its cases name their hidden files and their solution by absolute paths."""

    slot: Slot
    supervisor: Supervisor
    commit: Commit
    secrets: Secrets
    lessons: Lessons

    def checks(self, case: AgentCase) -> Checks:
        return Checks(case, self.supervisor, Path("/"))

    def run(self, case: AgentCase, *metrics: Metric, solved: bool) -> dict[Metric, CheckRun]:
        proof = Proof(solved=True, source=tuple(self.commit.sources))
        runs = self.checks(case).rehearse(self.slot, proof, self.commit.apply if solved else None, metrics).runs
        if not runs:
            raise PassedOver("cannot be set up itself", tail(self.slot.logs / SETUP_LOG))
        return runs

    def shown(self, case: AgentCase, narrowed: str | None) -> Shown:
        """Raises `PassedOver` unless the commit turns its tests from failing to passing."""
        ways = [(narrowed, None), (narrowed, case.build)] * bool(narrowed) + [(case.test, case.build)]
        for test, build in dict.fromkeys(ways):
            trying = replace(case, test=test, build=build)
            if (on_base := self.run(trying, BUILD, PASSED, solved=False)[PASSED]).ok:
                raise PassedOver("has tests that already pass on its parent")
            if on_base.finished.timed_out:
                raise PassedOver("has tests that hang on its parent", on_base.output)
            solved = self.run(trying, BUILD, PASSED, solved=True)[PASSED]
            shown = Shown({"test": test, "build": build, "lint": None}, on_base, solved)
            if shown.mends_something:
                return shown
            if solved.tests and solved.tests.tests and not solved.tests.unloaded and build == case.build:
                break  # they ran, so the whole suite would fail as well
        raise PassedOver("has tests that fail on the commit itself", solved.output)

    def without_unfit_checks(self, case: AgentCase) -> AgentCase:
        """A lint or build that even the true commit fails would tell nothing about an agent."""
        runs = self.run(case, BUILD, LINT, solved=True) if case.lint or case.build else {}
        return replace(case, **{str(metric.check): None for metric, run in runs.items() if not run.ok})

    def proved(self, case: AgentCase, shown: Shown, start: str) -> AgentCase:
        """With the whole suite, which also catches what a fix breaks; if that fails or is slow, the commit's tests."""
        case, suite, proved = self.without_unfit_checks(case), (case.dir, case.test), None
        own = replace(case, test=shown.commands["test"])
        if own != case and suite not in self.lessons.slow_suites:
            started = time.monotonic()
            try:
                proved = self.prove(replace(case, check_timeout=min(case.check_timeout, SLOW_SUITE_SECONDS)), shown)
            except PassedOver:
                self.lessons.slow_suites.update([suite] * (time.monotonic() - started > SLOW_SUITE_SECONDS))
        if not proved:
            proved = self.prove(case := own, shown)
        proved.proof = replace(proved.proof, start=start)
        remember(self.checks(case), self.slot, proved, self.secrets)
        return case

    def prove(self, case: AgentCase, shown: Shown) -> Proved:
        try:
            proved = Prover(self.checks(case), self.slot, self.secrets, self.lessons.idle_skips, shown.commands).prove()
        except InputError as refusal:
            raise PassedOver("has tests that are flaky, or that the sandbox changes", str(refusal)) from None
        if proved.outcomes != {False}:
            raise PassedOver("has tests that are flaky, or that the sandbox changes")
        return proved
