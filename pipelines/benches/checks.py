"""Runs a case's test, lint and build commands on what an agent left."""

from collections.abc import Sequence
from pathlib import Path

from conf.schema import CaseSpec
from pipelines.benches.base import sound
from pipelines.processes import Finished, Supervisor, check_environment, shell
from pipelines.workspaces.environment import redirected
from pipelines.workspaces.protection import Protection, cut_outward_links, drop_bytecode, lay_over
from pipelines.workspaces.slots import Slot
from scorers.trial import CHECK_LOGS


class Checks:
    def __init__(self, case: CaseSpec, supervisor: Supervisor, inputs: Path) -> None:
        self.case, self.supervisor = case, supervisor
        self.hidden = inputs / case.hidden if case.hidden else None
        by_metric = {"passed": case.test, "lint": case.lint, "build": case.build}
        self.commands = {metric: command for metric, command in by_metric.items() if command}
        self.protection = Protection(case.protect or (), case.unprotect or (), list(self.commands.values()))

    def prepare(self, slot: Slot, changes: Sequence[str] = (), authored: Sequence[str] = ()) -> tuple[str, ...]:
        """Put protected files back and lay the hidden ones over; return those that were tampered with."""
        tampered = self.protection.apply(slot, changes, authored)
        cut_outward_links(slot.workspace, authored)
        drop_bytecode(slot.workspace, authored)
        if self.hidden:
            lay_over(self.hidden, slot.workspace)
        return tampered

    def log(self, slot: Slot, metric: str) -> Path:
        return slot.logs / CHECK_LOGS[metric]

    def run(self, slot: Slot, metric: str) -> Finished:
        env, log, timeout = check_environment(), self.log(slot, metric), self.case.check_timeout or 600
        env |= redirected(env, Path(self.case.repo or ""), slot.workspace) | {"TMPDIR": str(slot.temporary())}
        log.write_bytes(b"")
        done = self.supervisor.run(
            shell(self.commands[metric]), cwd=slot.workspace, env=env, timeout=timeout, stdout=log
        )
        if done.timed_out:
            with log.open("a") as stream:
                stream.write(f"\n[stopped after task.check_timeout, {timeout:g} s]\n")
        return sound(done, slot.logs)
