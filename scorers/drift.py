"""Tests a baseline's old trials against a share that is run afresh."""

from typing import TYPE_CHECKING

import numpy as np

from scorers.design import Design
from scorers.effects import bounds, interval
from scorers.metrics import COST, PASSED, Metric
from scorers.result import MetricEffect, Record
from scorers.reuse import SOURCE, is_old
from scorers.stats.cells import Flags, Pair
from scorers.stats.stopping import Level
from scorers.tally import BASELINE, Tally

if TYPE_CHECKING:
    from pandas import DataFrame

# A false alarm costs a whole baseline. Cost often moves when the served model does, so it is watched too.
PRIMARY_LEVEL, OTHER_LEVEL = Level(0.05), Level(0.01)


class Drift(Record, kw_only=True):
    """The baseline's fresh trials against its old ones."""

    old: int
    fresh: int
    metrics: dict[str, MetricEffect]  # fresh minus old; `ci` holds the drift that cannot be ruled out
    changed: list[str]  # the metrics on which they disagree
    usable: bool  # the primary metric could be tested, and nothing changed


def checked(design: Design, trials: "DataFrame") -> tuple["DataFrame", Drift | None]:
    """The trials that may be analysed, and the test of the old ones if there are any.

    Call it when a run would end, not after each round: each call is another chance of a false alarm.
    """
    tally = Tally(design, trials)
    old = is_old(tally) & tally.rows(BASELINE)
    if not old.any():
        return trials, None
    fresh = tally.rows(BASELINE) & ~old
    found = {metric.name: _change(tally, metric, level, old, fresh) for metric, level in watched(design).items()}
    metrics = {name: effect for name, effect in found.items() if effect}
    changed = [name for name, effect in metrics.items() if effect.ci and not effect.ci[0] <= 0 <= effect.ci[1]]
    primary = metrics.get(design.primary)
    usable = bool(primary and (primary.ci or primary.effect == 0) and not changed)
    drift = Drift(old=int(old.sum()), fresh=int(fresh.sum()), metrics=metrics, changed=changed, usable=usable)
    return trials if usable else trials[trials[SOURCE].isna()], drift


def watched(design: Design) -> dict[Metric, Level]:
    """The metrics that a decision rests on, each with the level of its test."""
    return {PASSED: OTHER_LEVEL, COST: OTHER_LEVEL, design.metric: PRIMARY_LEVEL}


def _change(tally: Tally, metric: Metric, level: Level, old: Flags, fresh: Flags) -> MetricEffect | None:
    pair = Pair(*(tally.cells(np.where(rows, tally.numbers(metric.name), np.nan))[BASELINE] for rows in (old, fresh)))
    pair = pair[(pair.baseline.n > 0) & (pair.candidate.n > 0)]
    if not pair.cases:
        return None
    return MetricEffect(
        metric=metric,
        baseline=float(pair.baseline.average),
        candidate=float(pair.candidate.average),
        effect=float(pair.effect),
        ci=bounds(*interval(metric, pair, level)),
        secondary=metric != tally.design.metric,
        lower_is_better=metric.lower_is_better,
    )
