"""Taking the baseline's trials from an earlier experiment, and the share that is run afresh."""

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from scorers.design import Design
from scorers.metrics import JUDGE
from scorers.stats.cells import Flags
from scorers.tally import BASELINE, Tally

if TYPE_CHECKING:
    from pandas import DataFrame

Counts = NDArray[np.intp]

SOURCE = "reused_from"
# A third of the share runs first: drift ends a run early, which must not leave too few fresh trials to show it.
FRESH_EVERY, LEAST_FRESH = 5, 5
LEAST_FOR_SPREAD = 8  # trials of a candidate; against many old ones, Welch's interval trusts fewer too much


def reusable(design: Design, earlier: Design, trials: "DataFrame", experiment: str) -> "DataFrame":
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
    old, attempts = tally.count(is_old(tally))[BASELINE], tally.count()
    fresh, rounds = attempts[BASELINE] - old, np.delete(attempts, BASELINE, 0).max(0)
    behind = (fresh < fresh_due(tally.design, old, rounds)) & (not tally.design.closed)
    too_soon = (attempts < first_look(tally.design)) & old.any() & (not tally.design.closed)
    wanted = (owed | too_soon) & ~behind.any()
    goes_on = np.delete(wanted, BASELINE, 0).any(0)
    wanted[BASELINE] = behind | ((fresh < fresh_due(tally.design, old, rounds + 1)) & goes_on)
    return np.asarray(wanted)


def is_old(tally: Tally) -> Flags:
    return np.array([source is not None for source in tally.column(SOURCE)], bool)
