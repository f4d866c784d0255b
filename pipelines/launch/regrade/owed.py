"""What a regrade must do afresh, and what it can take from the first experiment and from earlier regrades of it."""

from dataclasses import dataclass

from pipelines.dispatch.grading import rubrics_of, ruling_key
from pipelines.launch.regrade.planning import checks_differ
from pipelines.plan import Plan
from pipelines.plan.arms import identity
from pipelines.store import Experiment, Store
from pipelines.store.experiment import Ruling
from scorers.layout import SUBMISSION_FILE
from scorers.trial import Judgement, Trial, TrialKey


@dataclass(frozen=True)
class Owed:
    trials: list[Trial]  # of the cases that the spec still has
    without_submission: list[Trial]
    rescored: set[TrialKey]  # their commands run again
    unruled: set[TrialKey]  # a rubric of theirs is new
    rulings: list[Ruling]
    judgements: list[Judgement]


def owed_by(origin: Experiment, old: Plan, plan: Plan) -> Owed:
    family = [one for one in Store(origin.out).experiments() if origin.id in (one.id, one.regraded_from)]
    cases, changed = {case.id: case for case in plan.agent_cases}, checks_differ(old, plan)
    trials = [trial for trial in origin.trials() if trial.case_id in cases]
    worked = [trial for trial in trials if trial.status != "error" and trial.was_run]
    lacking = [trial for trial in worked if not (origin.trial_folders.of(trial.key) / SUBMISSION_FILE).exists()]
    running = {case.id: {one.name for one in case.command_graders} for case in cases.values()}
    rescored = [trial for trial in worked if trial.case_id in changed or running[trial.case_id] - trial.grades.keys()]
    rulings = [ruling for experiment in family for ruling in experiment.rulings()]
    ruled, rubrics = {ruling.key for ruling in rulings}, {case.id: rubrics_of(case) for case in cases.values()}
    unruled = (
        trial for trial in worked if any(ruling_key(plan, trial, one) not in ruled for one in rubrics[trial.case_id])
    )
    return Owed(
        trials=trials,
        without_submission=lacking,
        rescored={trial.key for trial in (*lacking, *rescored)},
        unruled={trial.key for trial in unruled},
        rulings=rulings,
        judgements=judgements_in(family, plan),
    )


def judgements_in(family: list[Experiment], plan: Plan) -> list[Judgement]:
    """Those that the same judge gave."""
    if not (judge := plan.spec.judge):
        return []
    alike = (
        one for one in family if (its := one.plan()) and its.spec.judge and identity(its.spec.judge) == identity(judge)
    )
    cases = {case.id for case in plan.cases}
    given = (one for experiment in alike for one in experiment.judgements() if one.asked and one.winner)
    return list({(one.case_id, one.candidate, one.trial): one for one in given if one.case_id in cases}.values())
