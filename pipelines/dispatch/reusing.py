"""Tests a baseline's old trials once the fresh share has run. Only if they pass do they enter the journal."""

import pandas as pd

from pipelines.plan import Plan
from pipelines.store import Experiment
from pipelines.system.files import remove
from scorers.confounds import FACTORS
from scorers.drift import checked
from scorers.result import Reuse
from scorers.trial import Trial, TrialKey, columns
from scorers.wording import listed


def settle_reuse(plan: Plan, experiment: Experiment) -> Reuse:
    """The answer is stored, since asking again after more trials would be another chance of a false alarm."""
    assert plan.reused
    design, old, stored = plan.design(), experiment.old_trials(), experiment.trials()
    fresh = [trial for trial in stored if not trial.reused_from]
    _, drift = checked(design, pd.DataFrame(columns([*old, *fresh])))
    assert drift
    reason = what_served_otherwise(old, [trial for trial in fresh if trial.arm == design.baseline])
    if drift.changed and not reason:
        labels = [design.metrics[name].label for name in drift.changed]
        reason = f"the fresh share disagrees with them on the {listed(labels)}"
    elif not drift.usable and not reason:
        reason = f"too few trials have a {design.metric.label} to test them by"
    if reason:
        for trial in old:
            remove(experiment.trial_folders.of(trial.key))
    else:
        experiment.journal.append("attempts", *(trial for trial in old if trial not in stored))
    found = Reuse(
        experiment=plan.reused.experiment,
        trials=0 if reason else len(old),
        fresh=drift.fresh,
        reason=reason or plan.reused.reason,
        metrics=drift.metrics,
    )
    experiment.journal.append("reuse", found)
    return found


def what_served_otherwise(old: list[Trial], fresh: list[Trial]) -> str | None:
    for column, label in FACTORS.items():
        then, now = (
            sorted({value for trial in trials if (value := getattr(trial, column))}) for trials in (old, fresh)
        )
        if then and now and then != now:
            return f"the {label} was {listed(then)}, and is now {listed(now)}"
    return None


def baseline_gaps(baseline: str, trials: list[Trial]) -> list[TrialKey]:
    """What the baseline must run to catch up, once its old trials are dropped."""
    due = {TrialKey(trial.case_id, baseline, trial.trial) for trial in trials} - {trial.key for trial in trials}
    return sorted(due, key=lambda key: (key.round, key.case_id))
