"""One result and one report across the jobs of a sweep."""

from pathlib import Path

from pipelines.files import decode, encode, write_atomically
from pipelines.store import Experiment, Store
from pipelines.store.experiment import REPORT_FILE, RESULT_FILE, SUMMARY_FILE
from pipelines.store.journal import Journal
from reports.html import write_sweep
from reports.markdown import sweep_summary
from scorers.confounds import across
from scorers.result import SweepJob, SweepResult


def publish_sweep(folder: Path, jobs: list[SweepJob], planned: int) -> SweepResult:
    results = [job.result for job in jobs]
    confounds = across(results)
    sweep = SweepResult(
        id=folder.name,
        started_at=results[0].started_at,
        complete=len(jobs) == planned and all(result.complete for result in results),
        simulated=any(result.simulated for result in results),
        confounded=bool(confounds),
        confounds=confounds,
        report=str(folder / REPORT_FILE),
        jobs=jobs,
        planned=planned,
    )
    write_atomically(folder / RESULT_FILE, encode(sweep, indent=1))
    write_atomically(folder / SUMMARY_FILE, sweep_summary(sweep).encode(errors="replace"))
    Journal(folder).append(
        "sweeps", {"started_at": sweep.started_at, "confounded": sweep.confounded, "confounds": confounds}
    )
    Store(folder.parent.parent).fold()
    write_sweep(sweep, folder)
    return sweep


def render_sweep(folder: Path) -> SweepResult:
    """Again, with the results of jobs that were resumed since."""
    earlier = decode(folder / RESULT_FILE, SweepResult)
    for job in earlier.jobs:
        job.result = Experiment(folder.parent.parent / "experiments" / job.result.id).result() or job.result
    return publish_sweep(folder, earlier.jobs, earlier.planned)
