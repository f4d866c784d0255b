"""Taking the baseline's trials from an earlier experiment, and testing them against a share that is run afresh."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from scorers.design import Design
from scorers.effects import bounds, interval
from scorers.metrics import COST, JUDGE, PASSED, Metric
from scorers.result import MetricEffect, Record
from scorers.stats.cells import Flags, Pair
from scorers.stats.stopping import Level
from scorers.tally import BASELINE, Tally

if TYPE_CHECKING:
    from pandas import DataFrame

Counts = NDArray[np.intp]

SOURCE = "reused_from"
# A third of the share runs first: drift ends a run early, which must not leave too few fresh trials to show it.
FRESH_EVERY, LEAST_FRESH = 5, 5
# A false alarm costs a whole baseline. Cost often moves when the served model does, so it is watched too.
PRIMARY_LEVEL, OTHER_LEVEL = Level(0.05), Level(0.01)
# A run tends to stop early when its baseline has strayed, and the trials that raise a false alarm have strayed too.
# The rest of the error rate is kept back for that; the share was set by simulation.
ALPHA_LEFT = 0.9
LEAST_FOR_SPREAD = 8  # trials of a candidate; against many old ones, Welch's interval trusts fewer too much


@dataclass(frozen=True, kw_only=True)
class Reusing(Design):
    @property
    def alpha(self) -> float:
        return ALPHA_LEFT * super().alpha


class Drift(Record, kw_only=True):
    """The baseline's fresh trials against its old ones."""

    old: int
    fresh: int
    metrics: dict[str, MetricEffect]  # fresh minus old; `ci` holds the drift that cannot be ruled out
    changed: list[str]  # the metrics on which they disagree
    usable: bool  # the primary metric could be tested, and nothing changed


def reusable(design: Reusing, earlier: Design, trials: "DataFrame", experiment: str) -> "DataFrame":
    """The rows that `design` starts with, from the `trials` of an `earlier` experiment and with their index.

    They are numbered up to round 0, oldest first. Only the earlier baseline's are taken, with those that it had reused:
    a candidate becomes the baseline by doing well, so its trials flatter it.
    """
    if design.metric == JUDGE:
        raise ValueError("primary is 'judge', which pairs trials of the same round. Leave out reuse.")
    if lacking := [name for name in ("case_id", "arm", "trial") if name not in trials]:
        raise ValueError(f"the trials of {experiment} lack the column {lacking[0]}. Give case_id, arm and trial.")
    rows = trials[(trials["arm"] == earlier.baseline) & trials["case_id"].isin(design.cases)]
    rows = rows.assign(arm=design.baseline).sort_values("trial", kind="stable")
    tally = Tally(design, rows)
    rows = rows[tally.scored]
    if design.stop == "early":  # its levels are spent by the time that both arms have k trials
        room = dict(zip(design.cases, design.k - fresh_share(design, design.k), strict=True))
        rows = rows[rows.groupby("case_id").cumcount() < rows["case_id"].map(room)]
    source = rows[SOURCE].astype(object).fillna(experiment) if SOURCE in rows else experiment
    return rows.assign(trial=-rows.groupby("case_id").cumcount(ascending=False), **{SOURCE: source})


def fresh_share(design: Design, rounds: ArrayLike) -> Counts:
    """By case, the trials that watch for drift in that many rounds. The cases take turns."""
    cases = len(design.cases)
    slots, at_first = cases * np.asarray(rounds), max(LEAST_FRESH, math.ceil(cases * design.k / FRESH_EVERY / 3))
    in_all = np.maximum(np.ceil(slots / FRESH_EVERY), np.minimum(slots, at_first))
    return np.asarray(np.ceil((in_all - np.arange(cases)) / cases), np.intp)


def fresh_due(design: Design, old: Counts, rounds: ArrayLike) -> Counts:
    """By case, the baseline's own trials in that many rounds: the share, or more if it would fall behind."""
    return np.asarray(np.maximum(fresh_share(design, rounds), np.asarray(rounds) - old))


def first_look(design: Design) -> int:
    """The round before which a run with old trials does not stop."""
    wanted = 1 if design.metric.is_absolute else math.ceil(LEAST_FOR_SPREAD / len(design.cases_with(design.primary)))
    return min(wanted, design.k)


def owed_with_reuse(tally: Tally, owed: Flags) -> Flags:
    """`owed` by arm and case, with the baseline's row set anew.

    A baseline that is behind, as after its old trials were dropped, catches up before anything else runs or stops.
    """
    old, attempts = tally.count(_is_old(tally))[BASELINE], tally.count()
    fresh, rounds = attempts[BASELINE] - old, np.delete(attempts, BASELINE, 0).max(0)
    behind = (fresh < fresh_due(tally.design, old, rounds)) & (not tally.design.closed)
    too_soon = (attempts < first_look(tally.design)) & old.any() & (not tally.design.closed)
    wanted = (owed | too_soon) & ~behind.any()
    wanted[BASELINE] = behind | (fresh < fresh_due(tally.design, old, rounds + 1)) & np.delete(wanted, BASELINE, 0).any(
        0
    )
    return np.asarray(wanted)


def checked(design: Reusing, trials: "DataFrame") -> tuple["DataFrame", Drift | None]:
    """The trials that may be analysed, and the test of the old ones if there are any.

    Call it when a run would end, not after each round: each call is another chance of a false alarm.
    """
    tally = Tally(design, trials)
    old = _is_old(tally) & tally.rows(BASELINE)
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


def _is_old(tally: Tally) -> Flags:
    return np.array([source is not None for source in tally.column(SOURCE)], bool)
