"""The folders that hold each trial's diff and logs."""

from dataclasses import dataclass
from pathlib import Path

from pipelines.system.files import slug
from scorers.layout import TRIALS
from scorers.trial import TrialKey


@dataclass(frozen=True)
class TrialFolders:
    root: Path  # an experiment's folder, or a stand-in for it on a Dask worker

    @staticmethod
    def name(key: TrialKey) -> str:
        """As `Trial.folder` has it."""
        return f"{TRIALS}/{slug(key.case_id)}/{slug(key.arm)}/{key.round}"

    def of(self, key: TrialKey) -> Path:
        return self.root / self.name(key)

    def holding(self, file: str) -> list[Path]:
        return [found.parent for found in self.root.glob(f"{TRIALS}/*/*/*/{file}")]
