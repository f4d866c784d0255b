"""What every bench does."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

from hydra.utils import get_class
from msgspec import Struct, field

from pipelines.errors import HarnessError
from pipelines.files import is_full, slug
from pipelines.git import git, repositories_cache
from pipelines.plan import Findings, Job, Plan
from pipelines.processes import Finished, Supervisor
from pipelines.workspaces.history import Checkout
from pipelines.workspaces.slots import Slots, Stopped, temporary_root
from scorers.trial import Trial

Provisioned = TypeVar("Provisioned")
Ran = TypeVar("Ran")
Item = TypeVar("Item")
Answer = TypeVar("Answer")


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class TrialError(Exception):
    """The service or the harness failed, so the attempt is not scored."""

    def __init__(self, trial: Trial, retry: bool = True) -> None:
        super().__init__(trial, retry)
        self.trial, self.retry = trial, retry


class Order(Struct, frozen=True):
    """A job, with where its files go and what is to be let go when it ends."""

    job: Job
    results: Path
    cleanup: ExitStack
    started_at: str = field(default_factory=now)

    @property
    def folder(self) -> Path:
        return self.results / trial_folder(self.job)

    def trial(self, **fields: Any) -> Trial:
        job, folder = self.job, trial_folder(self.job) if self.folder.exists() else None
        return Trial(
            case_id=job.case_id, arm=job.arm, trial=job.round, started_at=self.started_at, folder=folder, **fields
        )


def trial_folder(job: Job) -> str:
    return f"trials/{slug(job.case_id)}/{slug(job.arm)}/{job.round}"


def sound(done: Finished, folder: Path) -> Finished:
    """A command's ending, unless it says more about this machine than about the code."""
    if done.stopped:
        raise Stopped
    if not done.ok and is_full(folder):
        raise HarnessError(f"the disk that holds {folder.parent.parent} is full")
    return done


class Bench(ABC, Generic[Provisioned, Ran]):
    def __init__(self, plan: Plan, supervisor: Supervisor, root: Path, inputs: Path) -> None:
        self.plan, self.supervisor, self.root, self.inputs = plan, supervisor, root, inputs
        self.slots = Slots(root, supervisor, plan.withheld, inputs)
        self.cases = {case.id: case for case in plan.cases}
        self.arms = {arm.name: arm for arm in plan.arms}

    @cached_property
    def unreadable(self) -> tuple[Path, ...]:
        """What a sandbox keeps from an agent."""
        repositories = {Path(checkout.repository) for checkout in self.checkouts()}
        # A linked worktree keeps its history in another folder.
        histories = {repo / git(repo, "rev-parse", "--git-common-dir") for repo in repositories if repo.is_dir()}
        ours = {self.root, self.inputs, repositories_cache(), *map(Path, self.plan.withheld.paths)}
        return tuple(sorted(path.resolve() for path in repositories | histories | ours))

    @abstractmethod
    def checkouts(self) -> set[Checkout]:
        """What its workspaces start from."""

    @abstractmethod
    def check_tools(self) -> list[str]:
        """Raise `InputError` unless this machine has what the arms need; return cautions. Quick, and spends nothing."""

    @abstractmethod
    def check_cases(self) -> Findings:
        """Raise `InputError` unless every case can be measured. Spends nothing."""

    @abstractmethod
    def provision(self, order: Order) -> Provisioned: ...

    @abstractmethod
    def run(self, provisioned: Provisioned) -> Ran: ...

    @abstractmethod
    def score(self, ran: Ran) -> Trial: ...

    def owed(self, results: Path) -> list[Job]:
        """Trials that were paid for, but not yet scored when a run ended."""
        return []

    def recorded(self, job: Job, results: Path) -> None:
        """The trial is in the journal."""
        return

    def in_parallel(self, work: Callable[[Item], Answer], items: Iterable[Item]) -> list[Answer]:
        with ThreadPoolExecutor(self.plan.spec.workers) as pool:
            try:
                return list(pool.map(work, items))
            except BaseException:
                self.supervisor.stop()  # else the pool would wait for every setup and check
                raise


@contextmanager
def open_bench(plan: Plan) -> Iterator[Bench[Any, Any]]:
    """A bench whose `inputs` folder is still to be filled. It lies apart from the workspaces."""
    bench = get_class(get_class(plan.spec.lever._target_).bench)  # type: ignore[attr-defined]
    with temporary_root() as root, temporary_root() as apart, Supervisor() as supervisor:
        (apart / "inputs").mkdir()
        yield bench(plan, supervisor, root, apart / "inputs")


def why_it_cannot_run(done: Finished, output: str) -> str | None:
    """Tells a command that is broken from one that ran and failed."""
    if done.code in (126, 127):
        return "a program that it names is missing, or not executable"
    signs = {
        r"^/bin/sh: .*[Ss]yntax error": "the shell cannot parse it",
        r"python[\d.]*: (No module named|can't open file)": "Python cannot find what it names",
        r"Missing script:|Could not read package\.json|No rule to make target|No targets specified": "it has no target",
        r"Failed to spawn: |^(/bin/)?(ba)?sh: .*(cannot open|can't cd)": "a program or folder that it names is missing",
        r"^ERROR: file or directory not found|error: unrecognized arguments": "it names a missing file or option",
        r"no tests ran in|^NO TESTS RAN|No tests found, exiting|No test files found": "it finds no tests",
    }
    return next((why for sign, why in signs.items() if done.code and re.search(sign, output, re.M)), None)
