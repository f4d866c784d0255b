"""Applies graders, and adds their grades up to a trial's `passed` and `score`."""

import math
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from pipelines.errors import HarnessError, Stopped
from pipelines.graders.submitted import Lacking
from pipelines.plan import AgentCase
from pipelines.plan.grader import Grade, Grader, Submission
from pipelines.system.redaction import Secrets
from scorers.trial import Trial

LONGEST_REASON = 1000


def apply(graders: Iterable[Grader], submission: Submission, secrets: Secrets) -> dict[str, Grade]:
    return blanked({grader.name: grade_by(grader, submission) for grader in graders}, secrets)


def blanked(grades: Mapping[str, Grade], secrets: Secrets) -> dict[str, Grade]:
    return {name: Grade(value, secrets.blank(reason)[:LONGEST_REASON]) for name, (value, reason) in grades.items()}


def grade_by(grader: Grader, submission: Submission) -> Grade:
    try:
        value, reason = grader.grade(submission)
        if value is not None and not (value in (0, 1) if grader.metric.is_rate else math.isfinite(value)):
            raise ValueError(f"{value!r} is no value for a {grader.metric.kind}")
        return Grade(None if value is None else float(value), str(reason))
    except Lacking as lacking:
        return Grade(0.0 if grader.metric.is_rate else None, str(lacking))
    except (Stopped, HarnessError):
        raise
    except Exception as error:  # it may be a user's, and must not cost a paid trial
        return Grade(None, f"The grader broke: {str(error) or type(error).__name__}")


def with_grades(trial: Trial, grades: Mapping[str, Grade]) -> Trial:
    values = {name: grade.value for name, grade in grades.items() if grade.value is not None}
    reasons = {name: grade.reason for name, grade in grades.items()}
    return replace(trial, grades=trial.grades | values, reasons=trial.reasons | reasons)


def added_up(trial: Trial, case: AgentCase, *, with_score: bool) -> Trial:
    """A grade that is missing makes `passed` so too, unless something else has settled it."""
    parts = [(trial.tests_ok, 1.0, True)] if case.test else []
    held = [(trial.grades.get(one.name), one.weight, one.required) for one in case.conditions]
    needed = [value for value, _, required in (*parts, *held) if required]
    weighed = [(value, weight) for value, weight, _ in (*parts, *held) if weight]
    passed = False if 0 in needed else None if None in needed or not needed else True
    score = None
    if with_score and weighed and all(value is not None for value, _ in weighed):
        score = math.fsum(weight for value, weight in weighed if value) / math.fsum(weight for _, weight in weighed)
    triggered = None if None in (case.should_activate, trial.activated) else trial.activated == case.should_activate
    outcome = None if passed is None else "pass" if passed else "fail"
    return replace(trial, passed=passed, outcome=outcome, score=score, triggered=triggered)
