"""The graders by arms, and each trial's grades with their reasons."""

from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

from reports import formats
from reports.html import budget, facts
from scorers.result import ArmSummary, Comparison, GraderSummary, Result
from scorers.trial import Trial

_ROOM_FOR_REASONS = 3_000_000
_SHORTEST_REASON = 200
_ROOM_FOR_A_NOTICE = 40
_LONGEST_RULE = 2000
_LEFT_OUT = "[The page has no room for this reason. It is in the table `grades` of `leverlab sql`.]"

# The grader's position; its value, or None if it broke; that in words; and the reason's position.
Grade = tuple[int, float | None, str | None, int]


class Cell(NamedTuple):
    """One grader in one arm. The change is against the baseline."""

    arm: str
    level: str
    broke: int
    change: str | None
    interval: str | None


class Row(NamedTuple):
    name: str
    rule: str
    terms: list[str]
    primary: bool
    cells: list[Cell]


def _terms(grader: GraderSummary) -> list[str]:
    if not grader.metric.is_rate:
        return [grader.kind, f"{grader.metric.direction} is better"]
    return [grader.kind, f"weight {formats.number(grader.weight)}", "required" if grader.required else "optional"]


def _cell(grader: GraderSummary, arm: ArmSummary, comparison: Comparison | None) -> Cell:
    metric = grader.metric
    change = interval = None
    if comparison and (figures := comparison.metrics.get(metric.name)) and figures.effect is not None:
        change = formats.change(metric, figures.effect)
        interval = formats.change_range(metric, figures.ci) if figures.ci else "no interval"
    found = arm.graders.get(metric.name)
    level = formats.amount(metric, found.level.value if found else None)
    return Cell(arm.name, level, found.missing if found else 0, change, interval)


def rows(result: Result) -> list[Row]:
    comparisons = {comparison.candidate: comparison for comparison in result.comparisons}
    return [
        Row(
            name=grader.metric.name,
            rule=formats.shorten(grader.rule, _LONGEST_RULE),
            terms=_terms(grader),
            primary=any(comparison.primary == grader.metric.name for comparison in result.comparisons),
            cells=[_cell(grader, arm, comparisons.get(arm.name)) for arm in result.arms],
        )
        for grader in result.graders
    ]


def grades(result: Result, trials: Sequence[Trial]) -> tuple[list[list[Grade]], list[str]]:
    """Each trial's grades in the graders' order, and the distinct reasons that they point to."""
    positions = {grader.metric.name: position for position, grader in enumerate(result.graders)}
    shows = {grader.metric.name: cache(partial(facts.shown, grader.metric)) for grader in result.graders}
    reasons, places = _fitted(trials)
    return [
        sorted(
            (
                positions[name],
                trial.grades.get(name),
                shows[name](trial.grades.get(name)),
                places[trial.reasons.get(name, "")],
            )
            for name in trial.grades.keys() | trial.reasons.keys()
            if name in positions
        )
        for trial in trials
    ], reasons


def _fitted(trials: Sequence[Trial]) -> tuple[list[str], dict[str, int]]:
    """The reasons as the page holds them, and each one's place there. Failures and breaks get room first."""
    urgent = (reason for trial in trials for name, reason in trial.reasons.items() if not trial.grades.get(name))
    every = (reason for trial in trials for reason in trial.reasons.values())
    weights = {reason: budget.weight(reason) for reason in dict.fromkeys([*urgent, *every]) if reason}
    room = _ROOM_FOR_REASONS
    most = max(budget.ceiling(list(weights.values()), room - _ROOM_FOR_A_NOTICE * len(weights)), _SHORTEST_REASON)
    kept, places = ["", _LEFT_OUT], {"": 0}
    for reason, weight in weights.items():
        room -= weight if weight <= most else most + _ROOM_FOR_A_NOTICE
        places[reason] = len(kept) if room >= 0 else 1
        if room >= 0:
            kept.append(budget.clipped(reason, weight, most))
    return kept, places
