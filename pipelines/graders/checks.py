"""Runs a case's test, lint and build commands on what an agent left. Trials, the preflight and `mine` all score so."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from msgspec import Struct

from pipelines.graders.commands import sound, why_it_cannot_run
from pipelines.graders.protection import Protection, cut_outward_links, drop_bytecode, lay_over
from pipelines.plan import AgentCase
from pipelines.sandboxes import Policy, Unconfined
from pipelines.system.environment import check_environment
from pipelines.system.supervisor import Finished, Supervisor, shell, tail
from pipelines.workspaces.diff import authored
from pipelines.workspaces.environment import redirected
from pipelines.workspaces.slots import Slot
from scorers.layout import check_log
from scorers.metrics import PASSED, Metric


class CheckRun(Struct):
    finished: Finished
    output: str  # its end

    @property
    def ok(self) -> bool:
        return self.finished.ok

    @property
    def broken(self) -> str | None:
        """Why the command cannot run at all."""
        return why_it_cannot_run(self.finished, self.output)


class Checked(Struct):
    tampered: tuple[str, ...]
    runs: dict[Metric, CheckRun]


class Checks:
    def __init__(self, case: AgentCase, supervisor: Supervisor, inputs: Path) -> None:
        self.case, self.supervisor = case, supervisor
        self.hidden = inputs / case.hidden if case.hidden else None
        self.protection = Protection(case.protect, case.unprotect, list(case.checks.values()))

    def score(
        self,
        slot: Slot,
        changes: Sequence[str] = (),
        authored: Sequence[str] = (),
        only: Iterable[Metric] | None = None,
    ) -> Checked:
        tampered = self.prepare(slot, changes, authored)
        return Checked(tampered, {metric: self.run(slot, metric) for metric in only or self.case.checks})

    def rehearse(self, slot: Slot, metric: Metric = PASSED, work: Callable[[Path], None] | None = None) -> CheckRun:
        """One check from a fresh start, after work that stands in for an agent's."""
        slot.reset()
        if work:
            work(slot.workspace)
        changes = slot.tree.changes() if work else []
        return self.score(slot, changes, authored(slot, changes, ()), [metric]).runs[metric]

    def prepare(self, slot: Slot, changes: Sequence[str] = (), authored: Sequence[str] = ()) -> tuple[str, ...]:
        """Put protected files back and lay the hidden ones over; return those that were tampered with."""
        tampered = self.protection.apply(slot, changes, authored)
        cut_outward_links(slot.workspace, authored)
        drop_bytecode(slot.workspace, authored)
        if self.hidden:
            lay_over(self.hidden, slot.workspace)
        return tampered

    def run(self, slot: Slot, metric: Metric) -> CheckRun:
        env, log, timeout = check_environment(), slot.logs / check_log(metric), self.case.check_timeout
        env |= redirected(env, Path(self.case.repo), slot.workspace) | {"TMPDIR": str(slot.temporary())}
        log.write_bytes(b"")
        policy = Policy(workspace=slot.workspace, scratch=slot.scratch, env=env)
        done = Unconfined().run(shell(self.case.checks[metric]), policy, self.supervisor, timeout=timeout, stdout=log)
        if done.timed_out:
            with log.open("a") as stream:
                stream.write(f"\n[stopped after task.check_timeout, {timeout:g} s]\n")
        return CheckRun(sound(done, slot.logs), tail(log, 4000))
