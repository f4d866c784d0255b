"""Runs checks in workspaces exactly as a trial's scoring does, with no agent."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct

from conf.schema import CaseSpec
from pipelines.benches.base import why_it_cannot_run
from pipelines.benches.checks import Checks
from pipelines.processes import Supervisor, tail
from pipelines.workspaces.diff import authored
from pipelines.workspaces.history import Checkout, Withheld
from pipelines.workspaces.slots import Recipe, Slot, Slots, temporary_root

Work = Callable[[Path], None]  # what an agent might do to a workspace


class Checked(Struct):
    ok: bool
    timed_out: bool
    broken: str | None  # why the command cannot run at all
    output: str


class Rig:
    """One case's workspace, set up once."""

    def __init__(self, slot: Slot, supervisor: Supervisor) -> None:
        self.slot, self.supervisor = slot, supervisor

    def check(self, case: CaseSpec, metric: str = "passed", work: Work | None = None) -> Checked:
        """`case.hidden` is an absolute path here."""
        slot, checks = self.slot, Checks(case, self.supervisor, Path("/"))
        slot.reset()
        if work:
            work(slot.workspace)
        changes = slot.tree.changes() if work else []
        checks.prepare(slot, changes, authored(slot, changes, ()))
        done = checks.run(slot, metric)
        output = tail(checks.log(slot, metric), 4000)
        return Checked(done.ok, done.timed_out, why_it_cannot_run(done, output), output)


@contextmanager
def open_rig(case: CaseSpec, withheld: Withheld, supervisor: Supervisor) -> Iterator[Rig]:
    with temporary_root() as root:
        recipe = Recipe(Checkout(case.repo or "", case.base or ""), case.setup, case.setup_timeout or 1800)
        yield Rig(Slots(root, supervisor, withheld, root).acquire(recipe), supervisor)
