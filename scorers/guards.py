"""Findings that keep a candidate from KEEP, whatever its verdict."""

import numpy as np
from scipy import stats

from scorers.design import CODE_LEVERS
from scorers.effects import holm
from scorers.result import Comparison
from scorers.stats.cells import Flags, Floats
from scorers.stats.means import MeanDifference
from scorers.tally import BASELINE, Contrast, Tally
from scorers.trial import RATES
from scorers.wording import LABELS, counted, listed, size

MOST_COST_PER_PASS = 2.0


def regressed_cases(tally: Tally, candidate: int) -> Flags:
    """By case, whether it trips the guard on single cases."""
    design = tally.design
    if design.lever in CODE_LEVERS:
        outcome = tally.column("outcome")
        unclassed_failure = np.isin(outcome, np.array([None])) & (tally.numbers("passed") == 0)
        bad = tally.count(tally.scored & ((outcome == "wrong") | (outcome == "fail") | unclassed_failure))
        return np.asarray((bad[candidate] > 0) & (bad[BASELINE] == 0) & (tally.count(tally.scored)[BASELINE] > 0))
    regressed = np.zeros(len(design.cases), bool)
    for metric in {design.primary, "passed"}:
        if contrast := tally.contrast(metric, candidate):
            worse = contrast.pair.differences * (-1 if design.lower_is_better(metric) else 1) < 0
            regressed[contrast.cases] |= worse & (holm(_case_p(contrast, worse)) < contrast.level.alpha)
    return regressed


def tripped(tally: Tally, candidate: int, comparison: Comparison, regressed: Flags, complete: bool) -> list[str]:
    design, metrics, found = tally.design, comparison.metrics, []
    if names := tally.case_names(regressed):
        where = f"{counted(len(names), 'case')}: {listed(names)}"
        if design.lever in CODE_LEVERS:
            found.append(f"The candidate answers wrongly or fails where the baseline never does, on {where}.")
        else:
            found.append(f"The candidate is clearly worse on {where}.")
    passed = metrics.get("passed")
    if design.primary != "passed" and passed and passed.ci and passed.ci[0] < -design.margin:
        found.append(
            f"The pass rate may be lower by as much as {size('passed', passed.ci[0])}, which is more than the margin. "
            "An arm can look cheap by giving up."
        )
    found += _uneven_missing(tally, candidate)
    for check in ("lint", "build"):
        if (effect := metrics.get(check)) and effect.effect and effect.ci and effect.ci[1] < 0:
            found.append(f"The {LABELS[check]} is clearly lower, by {size(check, effect.effect)}.")
    ratio = comparison.cost_per_pass_ratio
    if ratio and ratio.ci and ratio.ci[0] > MOST_COST_PER_PASS:
        found.append(f"The cost for each pass has clearly more than doubled: {ratio.value:.1f} times the baseline's.")
    if not complete:
        found.append("The run is incomplete.")
    return found


def _case_p(contrast: Contrast, worse: Flags) -> Floats:
    """Two-sided, for the cases that look worse: Fisher's exact test for rates."""
    pair, p = contrast.pair[worse], np.ones(len(worse))
    if contrast.metric in RATES:
        passes0, passes1 = (np.rint(arm.mean * arm.n) for arm in (pair.baseline, pair.candidate))
        p[worse] = 2 * stats.hypergeom.cdf(
            passes1, pair.baseline.n + pair.candidate.n, passes0 + passes1, pair.candidate.n
        )
    else:
        p[worse] = MeanDifference(pair.by_case()).p_value()
    return np.fmin(p, 1)


def _uneven_missing(tally: Tally, candidate: int) -> list[str]:
    """Scored trials with no primary value. Any gap between the arms counts, as the lost ones may be the worst."""
    design = tally.design
    lacking = tally.count(tally.scored & np.isnan(tally.numbers(design.primary))).sum(1)
    scored = tally.count(tally.scored).sum(1)
    if lacking[BASELINE] * scored[candidate] == lacking[candidate] * scored[BASELINE]:
        return []
    shares = [f"{lacking[arm]} of {scored[arm]} trials of {design.arms[arm]}" for arm in (BASELINE, candidate)]
    return [f"The {LABELS[design.primary]} is missing more often in one arm: in {shares[0]} and {shares[1]}."]
