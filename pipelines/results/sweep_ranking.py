"""The arms of a sweep's jobs in one order, where they were all set the same jobs and scored alike."""

from collections import Counter
from pathlib import Path

from pipelines.plan import Plan
from pipelines.plan.arms import identity
from pipelines.results.likeness import case_fingerprints
from pipelines.store import Experiment
from reports.wording import job_name
from scorers.metrics import JUDGE
from scorers.result import Ranking, SweepResult
from scorers.trial import columns


def rank_jobs(sweep: SweepResult, out: Path) -> tuple[Ranking | None, str | None]:
    """The ranking, or else why there is none."""
    import pandas as pd

    from scorers.ranking import entrants, rank
    from scorers.tally import Tally

    experiments = [Experiment(out, job.result.id) for job in sweep.jobs]
    if why := _why_apart(sweep, [experiment.plan() for experiment in experiments]):
        return None, f"The arms are not ranked across experiments, since {why}."
    field, seen = [], Counter[str]()
    for job, experiment in zip(sweep.jobs, experiments, strict=True):
        seen[title := job_name(job.overrides, job.result)] += 1
        title += f" ({seen[title]})" if seen[title] > 1 else ""
        tally = Tally(experiment.design(), pd.DataFrame(columns(experiment.trials())))
        for entrant in entrants(tally, job.result.arms, job.result.comparisons):
            entrant.shown.name, entrant.shown.experiment = f"{title} · {entrant.shown.arm}", experiment.id
            field.append(entrant)
    ranking = rank(field, suggestive=any(job.result.confounds for job in sweep.jobs))
    return ranking, None if ranking else "The arms are not ranked, since no case has been measured in all of them."


def _why_apart(sweep: SweepResult, stored: list[Plan | None]) -> str | None:
    if any(job.result.parts for job in sweep.jobs):
        return "a screening has no arms to rank"
    plans, metrics = [plan for plan in stored if plan], {job.result.comparisons[0].metric for job in sweep.jobs}
    if sweep.confounded:
        return "those are confounded"
    if len(plans) < len(stored):
        return "the folder of one is gone"
    if len(metrics) > 1:
        return "those have different primary metrics"
    if JUDGE in metrics:
        return "the judge saw each candidate beside its own baseline alone"
    if len({plan.simulated for plan in plans}) > 1:
        return "only some of those are simulated"
    if len({frozenset(case_fingerprints(plan).items()) for plan in plans}) > 1:
        return "their cases or checks differ"
    if len({repr(plan.spec.grader and identity(plan.spec.grader)) for plan in plans}) > 1:
        return "different models graded their rubrics. Set `grader` to one for all"
    return None
