"""One sweep's folder."""

from pathlib import Path

from pipelines.store import migrations
from pipelines.store.journal import Journal
from pipelines.system.files import decode, encode, write_atomically
from scorers.layout import RESULT_FILE, SWEEPS
from scorers.result import SweepResult


class Sweep:
    def __init__(self, out: Path, sweep_id: str) -> None:
        self.out, self.id, self.folder = out, sweep_id, out / SWEEPS / sweep_id

    def result(self) -> SweepResult:
        return decode(self.folder / RESULT_FILE, SweepResult, migrations.sweep)

    def save_result(self, result: SweepResult) -> None:
        write_atomically(self.folder / RESULT_FILE, encode(result, indent=1))
        row = {"started_at": result.started_at, "confounded": result.confounded, "confounds": result.confounds}
        Journal(self.folder).append("sweeps", row)
