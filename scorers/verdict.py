"""From a comparison's figures to its verdict, its decision and the reasons for both."""

import math

import numpy as np
from scipy.special import ndtr, ndtri

from scorers.cautions import deciders, rows_with
from scorers.design import MAX_TRIALS, Design
from scorers.judging import pairs_left_out, why_no_win_rate
from scorers.metrics import COST, JUDGE, PASSED, SCORE, TRIGGERED
from scorers.power import LIKELY, MOST_K
from scorers.result import Comparison, Decision, Finding, Interval, MetricEffect, Verdict
from scorers.stats.cells import Pair
from scorers.stats.choice import mean_difference, score_test
from scorers.stats.means import RARE
from scorers.stats.measurements import MeasuredDifference
from scorers.stats.shares import EVEN
from scorers.stats.stopping import Level, standing
from scorers.tally import BASELINE, Contrast, Tally
from scorers.usage import unused_lever
from scorers.wording import counted, hundredths, size, unit

USUAL_EFFECT = 2  # in margins: a small run's estimate is drawn towards zero, or the next would be too small as well
NO_ROOM = (
    "The {} was full in every trial of both arms, so these cases could show a loss but no gain. "
    "To look for a gain, add harder cases."
)


def conclude(tally: Tally, candidate: int, comparison: Comparison, contrast: Contrast | None) -> None:
    """Fill in the verdict, the decision, the reasons and `next_k`."""
    design, primary = tally.design, comparison.metrics[comparison.primary]
    if contrast is None:
        nothing = f"No case has a {design.metric.label} in both arms, so there is nothing to compare."
        comparison.note(Finding("effect", why_no_win_rate(comparison.judge) if design.metric == JUDGE else nothing))
        return
    verdict, note = _read_interval(design, primary), comparison.note
    note(Finding("effect", _effect(design, primary, contrast, comparison.ci_level)))
    if design.metric == JUDGE and comparison.judge:
        note(*(Finding("other_reason", text) for text in pairs_left_out(comparison.judge)))
    if verdict in ("equivalent", "inconclusive"):
        if not design.metric.check and _at_ceiling(contrast):
            note(Finding("other_reason", NO_ROOM.format(design.metric.label)))
        if blind := _why_blind(tally, candidate, contrast):
            verdict = "inconclusive"
            note(Finding("blind", blind))
        elif verdict == "equivalent":
            note(
                Finding(
                    "within_margin", f"Any difference is within the margin of {size(design.metric, design.margin)}."
                )
            )
        else:
            comparison.next_k = _settling_k(design, contrast)
            note(*(Finding("unsettled", text) for text in _why_open(design, primary, contrast, comparison.next_k)))
    else:
        if primary.ci_new_cases is None or primary.ci_new_cases[0] <= 0 <= primary.ci_new_cases[1]:
            note(Finding("these_cases_only", "It is not shown that this carries over to other cases."))
        if contrast.level.share < 1:
            note(Finding("stopped_early", "A run that stops early tends to overstate the size, so go by the interval."))
    if comparison.confounds and verdict != "inconclusive":
        note(
            Finding("confounded", f"This looks {verdict}, but the comparison is confounded, so it is only suggestive.")
        )
        verdict = "suggestive"
    comparison.verdict = verdict
    comparison.decision, why = _decide(verdict, comparison)
    note(*why)


def _margin_interval(design: Design, primary: MetricEffect) -> Interval | None:
    """The interval in the margin's units."""
    return primary.ci if design.metric.is_absolute or primary.ci == (0, 0) else primary.relative_ci


def _read_interval(design: Design, primary: MetricEffect) -> Verdict:
    if primary.ci is None:
        return "inconclusive"
    if primary.ci[0] > 0 or primary.ci[1] < 0:
        return "better" if (primary.ci[1] < 0) == primary.lower_is_better else "worse"
    span = _margin_interval(design, primary)
    return "equivalent" if span and -design.margin < span[0] and span[1] < design.margin else "inconclusive"


def _at_ceiling(contrast: Contrast) -> bool:
    pair = contrast.pair
    return bool(contrast.metric.is_absolute and pair.baseline.average == pair.candidate.average == 1)


def _decide(verdict: Verdict, comparison: Comparison) -> tuple[Decision, list[Finding]]:
    if verdict == "worse":
        return "REVERT", []
    why = []
    if verdict == "equivalent":
        cost = comparison.metrics.get(COST.name)
        if cost is None:
            return "REVIEW", [Finding("cost", "The cost is not known, so it cannot break the tie.")]
        if cost.ci is None or cost.ci[1] >= 0:
            return "REVERT", [Finding("cost", "It is not clearly cheaper, so it brings nothing.")]
        why = [Finding("cost", f"It is clearly cheaper, by {size(COST, cost.relative or 0)}.")]
    elif verdict != "better":
        return "REVIEW", []
    if comparison.guards:
        return "REVIEW", [*why, Finding("guarded", "It needs a review because a guard tripped.")]
    return "KEEP", why


def _effect(design: Design, primary: MetricEffect, contrast: Contrast, level: float) -> str:
    metric, effect, cases = design.metric, float(contrast.pair.effect), len(contrast.cases)
    share, span = (effect, primary.ci) if metric.is_absolute else (primary.relative, primary.relative_ci)
    amount = f"{abs(effect):.3g}" if share is None else size(metric, share)
    change = "the same" if abs(effect) < 1e-12 else f"{amount} {'higher' if effect > 0 else 'lower'}"
    scope = "this case" if cases == 1 else f"these {cases:,} cases"
    if metric == JUDGE and span:
        rate, low, high = (f"{hundredths(EVEN + gain)}%" for gain in (effect, *span))
        return (
            f"On {scope}, the candidate's {metric.label} is {rate}, where 50% is even "
            f"({100 * level:.4g}% interval: {low} to {high})."
        )
    sentence = f"On {scope}, the candidate's {metric.label} is {change}"
    if span:
        ends = f"{hundredths(span[0], '+')} to {hundredths(span[1], '+')}{unit(metric).removeprefix(' percentage')}"
    elif primary.ci:
        ends = f"{primary.ci[0]:+.3g} to {primary.ci[1]:+.3g}"
    else:
        return f"{sentence}."
    return f"{sentence} ({100 * level:.4g}% interval: {ends})."


def _why_blind(tally: Tally, candidate: int, contrast: Contrast) -> str | None:
    """Why these trials could not have shown a difference, so that finding none says nothing."""
    design = tally.design
    if unused := unused_lever(tally, candidate):
        return unused
    if any(2 * rows_with(tally, "denied", arm).sum() > tally.rows(arm).sum() for arm in (BASELINE, candidate)):
        return "Most trials of an arm had tool calls denied, which may hide a difference. Allow them and run again."
    if design.metric == JUDGE:
        if all(one.winner in ("tie", None) for one in tally.judgements(candidate) if one.asked):
            return "Every pair was a tie, as it is when a judge goes by order alone. Read its reasons, or try another."
        return None
    if design.metric == TRIGGERED:  # arms that both trigger wrongly are a result
        return None
    passes = contrast if design.metric.is_absolute else tally.contrast(PASSED, candidate)
    if passes is None:
        return None
    ever_passed = passes.cases[passes.pair.baseline.mean + passes.pair.candidate.mean > 0]
    if not len(ever_passed):
        if not passes.metric.check:
            return (
                f"The {design.metric.label} was 0 in every trial of both arms, so these cases could not show a "
                "difference. Check the graders, or add easier cases."
            )
        return "Every trial failed in both arms, so these cases could not show a difference. Add easier cases."
    by_passing = design.metric == PASSED or (design.metric == SCORE and _at_ceiling(contrast))
    if by_passing and {design.cases[case] for case in ever_passed} <= {*design.passing_at_base}:
        checks = deciders(tally)
        return (
            f"The {checks} pass with no work done, so they could not show a difference. "
            f"Add {checks} that fail at first."
        )
    return None


def _why_open(design: Design, primary: MetricEffect, contrast: Contrast, next_k: int | None) -> list[str]:
    if primary.ci is None:
        reasons = ["There are too few trials to tell a difference from noise."]
    elif _margin_interval(design, primary) is None:
        reasons = ["That allows no difference. The margin cannot be applied to a baseline that may be 0."]
    else:
        reasons = [f"That allows both no difference and one beyond the margin of {size(design.metric, design.margin)}."]
    if design.stop == "early" and standing(design, contrast.pair, contrast.level).futile:
        reasons.append(f"Going on to k={design.k} was unlikely to settle it.")
    if next_k is None:
        remedy = "" if primary.ci and not _margin_interval(design, primary) else " Widen the margin."
        return [*reasons, f"No practical number of trials is likely to settle it.{remedy}"]
    unmeasured = len(design.cases) - len(design.cases_with(design.primary))  # they are run all the same
    trials = counted(2 * next_k * (len(contrast.cases) + unmeasured), "trial")
    most = "" if design.traits.imported else "at most "
    return [*reasons, f"A fresh experiment with k={next_k} ({most}{trials} for these two arms) is likely to settle it."]


def _settling_k(design: Design, contrast: Contrast) -> int | None:
    """The least k that is likely to reach a verdict, averaged over the true effects that this result allows."""
    pair, margin = contrast.pair, design.margin
    # An experiment that is run here is sized for early stopping, which needs the larger k.
    alpha = Level(design.alpha, 1 if design.traits.imported or design.metric == JUDGE else 50).alpha
    most_k = min(MOST_K, MAX_TRIALS // (len(design.arms) * len(design.cases)))
    sizes = np.unique(np.geomspace(design.k + 1, max(most_k, 1), 400).round())
    quantile, least_k = -ndtri(alpha / 2), 0
    if design.metric.is_rate:
        passes = pair.baseline.mean * pair.baseline.n + pair.candidate.mean * pair.candidate.n
        rate = (passes + 0.5) / (pair.baseline.n + pair.candidate.n + 1)
        error = math.sqrt((rate * (1 - rate)).mean() * pair.noise)
    elif design.metric.is_absolute:
        error = _error_near_margin(design, pair)
    else:
        difference = mean_difference(design.metric, pair)
        error, margin = float(difference.error), margin * abs(float(pair.baseline.average))
        if isinstance(difference, MeasuredDifference):
            least_k = math.ceil(math.log(alpha, 1 - RARE) / pair.cases)
            quantile = difference.widened(quantile, sizes[:, None] * pair.cases)
        if difference.constant or math.isnan(error):
            return max(10, 2 * design.k, least_k)
    if most_k <= design.k:
        return None
    # The judge would be spared as large a share of the pairs again.
    shrinking = design.k / sizes if design.metric == JUDGE else 2 / (sizes * pair.cases) / pair.noise
    errors = (error * np.sqrt(shrinking))[:, None]
    reach = quantile * errors
    trust = 1 / (1 + (error / (USUAL_EFFECT * margin)) ** 2) if margin else 1
    truths = trust * float(pair.effect) + math.sqrt(trust) * error * ndtri(np.linspace(0.005, 0.995, 100))
    inner = np.clip(margin - reach, 0, reach)  # an estimate is open when it lies between this and `reach`
    open_chance = sum(ndtr((reach - side) / errors) - ndtr((inner - side) / errors) for side in (truths, -truths))
    enough = sizes[np.mean(open_chance, axis=1) <= 1 - LIKELY]
    return max(int(enough[0]), least_k) if len(enough) else None


def _error_near_margin(design: Design, pair: Pair) -> float:
    """A share's standard error depends on the difference supposed, and is 0 at the one seen if all trials agree."""
    test = score_test(design.metric)
    supposed = np.clip(pair.effect + design.margin * np.array([-1, 1]), -test.limit, test.limit)
    return float(test.spread(pair, supposed)[0].max())
