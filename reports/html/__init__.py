"""Self-contained HTML pages."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from reports.html.page import write_page
from scorers.result import Result, SweepResult
from scorers.trial import Trial


def write_experiment(result: Result, trials: Sequence[Trial], folder: Path) -> None:
    write_page("plain.html", folder / "report.html", results=[result])


def write_sweep(sweep: SweepResult, folder: Path) -> None:
    write_page("plain.html", folder / "report.html", results=[job.result for job in sweep.jobs])


def write_history(results: Sequence[Result], path: Path, confounds: Mapping[str, list[str]]) -> None:
    write_page("plain.html", path, results=results)
