"""From a comparison's figures to its verdict, its decision and the reasons for both."""

import math

import numpy as np
from scipy.special import ndtr, ndtri

from scorers.cautions import rows_with, unused_skill
from scorers.design import MAX_TRIALS, Design
from scorers.metrics import COST, PASSED
from scorers.power import LIKELY, MOST_K
from scorers.result import Comparison, Decision, Finding, Interval, MetricEffect, Verdict
from scorers.stats.means import MeanDifference
from scorers.stats.stopping import Level, standing
from scorers.tally import BASELINE, Contrast, Tally
from scorers.wording import counted, hundredths, size, unit

USUAL_EFFECT = 2  # in margins: a small run's estimate is drawn towards zero, or the next would be too small as well


def conclude(tally: Tally, candidate: int, comparison: Comparison, contrast: Contrast | None) -> None:
    """Fill in the verdict, the decision, the reasons and `next_k`."""
    design, primary = tally.design, comparison.metrics[comparison.primary]
    if contrast is None:
        nothing = f"No case has a {design.metric.label} in both arms, so there is nothing to compare."
        comparison.note(Finding("effect", nothing))
        return
    verdict, note = _read_interval(design, primary), comparison.note
    note(Finding("effect", _effect(design, primary, contrast, comparison.ci_level)))
    if verdict in ("equivalent", "inconclusive"):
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
    return primary.ci if design.metric.is_rate or primary.ci == (0, 0) else primary.relative_ci


def _read_interval(design: Design, primary: MetricEffect) -> Verdict:
    if primary.ci is None:
        return "inconclusive"
    if primary.ci[0] > 0 or primary.ci[1] < 0:
        return "better" if (primary.ci[1] < 0) == primary.lower_is_better else "worse"
    span = _margin_interval(design, primary)
    return "equivalent" if span and -design.margin < span[0] and span[1] < design.margin else "inconclusive"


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
    share, span = (effect, primary.ci) if metric.is_rate else (primary.relative, primary.relative_ci)
    amount = f"{abs(effect):.3g}" if share is None else size(metric, share)
    change = "the same" if abs(effect) < 1e-12 else f"{amount} {'higher' if effect > 0 else 'lower'}"
    scope = "this case" if cases == 1 else f"these {cases:,} cases"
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
    if unused := unused_skill(tally, candidate):
        return unused
    if any(2 * rows_with(tally, "denied", arm).sum() > tally.rows(arm).sum() for arm in (BASELINE, candidate)):
        return "Most trials of an arm had tool calls denied, which may hide a difference. Allow them and run again."
    passes = contrast if design.metric.is_rate else tally.contrast(PASSED, candidate)
    if passes is None:
        return None
    ever_passed = passes.cases[passes.pair.baseline.mean + passes.pair.candidate.mean > 0]
    if not len(ever_passed):
        return "Every trial failed in both arms, so these cases could not show a difference. Add easier cases."
    if design.metric == PASSED and {design.cases[case] for case in ever_passed} <= {*design.passing_at_base}:
        return "The tests pass with no work done, so they could not show a difference. Add tests that fail at first."
    return None


def _why_open(design: Design, primary: MetricEffect, contrast: Contrast, next_k: int | None) -> list[str]:
    if primary.ci is None:
        reasons = ["There are too few trials to tell a difference from noise."]
    else:
        reasons = [f"That allows both no difference and one beyond the margin of {size(design.metric, design.margin)}."]
    if design.stop == "early" and standing(design, contrast.pair, contrast.level).futile:
        reasons.append(f"Going on to k={design.k} was unlikely to settle it.")
    if next_k is None:
        return [*reasons, "No practical number of trials is likely to settle it. Widen the margin."]
    trials = counted(2 * next_k * len(contrast.cases), "trial")
    most = "" if design.traits.imported else "at most "
    return [*reasons, f"A fresh experiment with k={next_k} ({most}{trials} for these two arms) is likely to settle it."]


def _settling_k(design: Design, contrast: Contrast) -> int | None:
    """The least k that is likely to reach a verdict, averaged over the true effects that this result allows."""
    pair, margin = contrast.pair, design.margin
    if design.metric.is_rate:
        passes = pair.baseline.mean * pair.baseline.n + pair.candidate.mean * pair.candidate.n
        rate = (passes + 0.5) / (pair.baseline.n + pair.candidate.n + 1)
        error = math.sqrt((rate * (1 - rate)).mean() * pair.noise)
    else:
        difference = MeanDifference(pair)
        error, margin = float(difference.error), margin * abs(float(pair.baseline.average))
        if difference.constant or math.isnan(error):
            return max(10, 2 * design.k)
    most_k = min(MOST_K, MAX_TRIALS // (len(design.arms) * len(design.cases)))
    if most_k <= design.k:
        return None
    sizes = np.unique(np.geomspace(design.k + 1, most_k, 400).round())
    errors = (error * np.sqrt(2 / (sizes * pair.cases) / pair.noise))[:, None]
    # An experiment that is run here is sized for early stopping, which needs the larger k.
    reach = -ndtri(Level(design.alpha, 1 if design.traits.imported else 50).alpha / 2) * errors
    trust = 1 / (1 + (error / (USUAL_EFFECT * margin)) ** 2) if margin else 1
    truths = trust * float(pair.effect) + math.sqrt(trust) * error * ndtri(np.linspace(0.005, 0.995, 100))
    inner = np.clip(margin - reach, 0, reach)  # an estimate is open when it lies between this and `reach`
    open_chance = sum(ndtr((reach - side) / errors) - ndtr((inner - side) / errors) for side in (truths, -truths))
    enough = sizes[np.mean(open_chance, axis=1) <= 1 - LIKELY]
    return int(enough[0]) if len(enough) else None
