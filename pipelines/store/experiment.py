"""One experiment's folder, and the rows that it gives the history."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from msgspec import Struct

from pipelines.errors import InputError
from pipelines.files import decode, encode, write_atomically
from pipelines.store.journal import Journal
from scorers.result import Result
from scorers.trial import Judgement, Trial

RESULT_FILE = "result.json"
REPORT_FILE = "report.html"
SUMMARY_FILE = "summary.md"


class Charge(Struct):
    """Money spent on something other than a trial."""

    cost_usd: float | None
    reason: str


class Experiment:
    def __init__(self, folder: Path) -> None:
        self.folder, self.id = folder, folder.name
        self.journal = Journal(folder)
        self.plan_file = folder / "plan.json"
        self.inputs_file = folder / "inputs.tar.gz"

    @property
    def started_at(self) -> str:
        return str(next(self.journal.rows("experiments", dict[str, Any]), {}).get("started_at", ""))

    @contextmanager
    def locked(self) -> Iterator[None]:
        lock = FileLock(self.folder / ".lock", blocking=False, thread_local=False)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"the experiment {self.id} is already running. Wait for it, or stop it first.") from None
        try:
            yield
        finally:
            lock.release()

    def attempts(self) -> list[Trial]:
        """Every attempt, also those that failed and were tried again."""
        return list(self.journal.rows("attempts", Trial))

    def trials(self) -> list[Trial]:
        """The last attempt at each trial."""
        return list({attempt.key: attempt for attempt in self.attempts()}.values())

    def judgements(self) -> list[Judgement]:
        return list(self.journal.rows("judgements", Judgement))

    def charges(self) -> list[Charge]:
        return list(self.journal.rows("charges", Charge))

    def spent(self) -> float | None:
        paid: list[Trial | Charge] = [*self.attempts(), *self.charges()]
        costs = [item.cost_usd for item in paid if item.cost_usd is not None]
        return sum(costs) if costs else None

    def result(self) -> Result | None:
        return decode(self.folder / RESULT_FILE, Result) if (self.folder / RESULT_FILE).exists() else None

    def describe(self, **columns: Any) -> None:
        """Set its row of `experiments`."""
        self.journal.append("experiments", columns)

    def save_result(self, result: Result, spec: Any) -> None:
        write_atomically(self.folder / RESULT_FILE, encode(result, indent=1))
        rows = [
            {
                "baseline": pair.baseline,
                "candidate": pair.candidate,
                "metric": metric,
                "is_primary": metric == pair.primary,
            }
            | dict(zip(("ci_low", "ci_high"), effect.ci or (), strict=False))
            | {"baseline_mean": effect.baseline, "candidate_mean": effect.candidate, "effect": effect.effect}
            | {"p": effect.p, "relative": effect.relative, "confounded": bool(pair.confounds)}
            | {"verdict": pair.verdict, "decision": pair.decision}
            for pair in result.comparisons
            for metric, effect in pair.metrics.items()
        ]
        self.journal.append("comparisons", rows)
        shared = ("name", "lever", "k", "started_at", "complete", "simulated", "sweep_id", "hypothesis", "spent_usd")
        self.describe(**{name: getattr(result, name) for name in shared}, confounded=bool(result.confounds), spec=spec)
