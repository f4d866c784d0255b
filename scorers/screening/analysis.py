"""Each part's effects and verdict, and what the pruned whole does with it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from scorers.effects import metric_effects
from scorers.metrics import COST, PASSED
from scorers.result import Comparison, MetricEffect, Record, Verdict
from scorers.screening.allocation import owed
from scorers.screening.design import Screening
from scorers.screening.tally import PartTally, ScreeningTally
from scorers.verdict import _margin_interval, conclude
from scorers.wording import counted

if TYPE_CHECKING:
    from pandas import DataFrame


class PartEffect(Record, kw_only=True):
    """One part on minus off, averaged over the settings of the others. `better` means that having it helps."""

    name: str
    tokens: int | None
    verdict: Verdict
    metrics: dict[str, MetricEffect]
    dropped: bool = False  # from the pruned whole
    blind: str | None = None  # why these trials could not have shown a difference
    next_k: int | None = None  # of a fresh screening that is likely to settle it


class Screened(Record, kw_only=True):
    complete: bool
    parts: list[PartEffect]
    ci_level: float
    next_k: int | None  # of a fresh screening that is likely to settle each open part that can be settled
    left_out: int  # scored trials that lack the primary metric, or whose complement does
    inseparable: str | None  # why no part has an effect or a verdict


def analyze(design: Screening, trials: "DataFrame", tokens: Mapping[str, int] | None = None) -> Screened:
    """`trials` has `case_id`, `arm` and any metrics, and may be partial. `tokens` has the parts' sizes."""
    tally = ScreeningTally(design, trials)
    parts = [_part(PartTally(tally, at), name, (tokens or {}).get(name)) for at, name in enumerate(design.parts)]
    separable = tally.contrasts(design.metric) is not None
    wanted = [part.next_k for part in parts if part.next_k]
    return Screened(
        complete=bool(tally.scored.all() and not owed(tally)),
        parts=parts,
        ci_level=1 - design.alpha,
        next_k=max(*wanted, design.least_k) if wanted else design.least_k if design.k < design.least_k else None,
        left_out=tally.left_out(design.metric),
        inseparable=None if separable else why_inseparable(design),
    )


def why_inseparable(design: Screening) -> str:
    parts, cases = counted(len(design.parts), "part"), counted(len(design.cases_with(design.primary)), "case")
    if design.k < design.least_k:
        return f"With k={design.k}, {parts} cannot be told apart on {cases}. That takes k={design.least_k} or more."
    return (
        f"Too few rounds have a {design.metric.label} in both of their trials to judge {parts}. "
        f"On {cases}, that takes at least {counted(design.least_k, 'whole round')}."
    )


def _part(tally: PartTally, name: str, tokens: int | None) -> PartEffect:
    design = tally.design
    comparison = Comparison(
        baseline=design.baseline,
        candidate=name,
        primary=design.primary,
        verdict="inconclusive",
        decision="REVIEW",
        reasons=[],
        ci_level=1 - design.alpha,
        metrics=metric_effects(tally, tally.position),
    )
    conclude(tally, tally.position, comparison, tally.contrast(design.metric, tally.position))
    blind = next((finding.text for finding in comparison.findings if finding.kind == "blind"), None)
    return PartEffect(
        name=name,
        tokens=tokens,
        verdict=comparison.verdict,
        metrics=comparison.metrics,
        dropped=not blind and _can_go(tally, comparison),
        blind=blind,
        next_k=comparison.next_k,
    )


def _can_go(tally: PartTally, comparison: Comparison) -> bool:
    """It harms, or cannot help by as much as the margin. One that may still help that much stays."""
    design, metrics = tally.design, comparison.metrics
    passed = metrics.get(PASSED.name)
    if comparison.verdict == "better" or _clearly_helps(passed):
        return False
    if passed and not design.metric.is_absolute and (passed.ci is None or passed.ci[1] >= design.pass_margin):
        return False  # trials can look cheap without it because they give up
    if comparison.verdict == "worse":
        return True
    span = _margin_interval(design, metrics[design.primary])
    helps_little = span is not None and max(design.metric.sign * end for end in span) < design.margin
    return helps_little and not _clearly_helps(metrics.get(COST.name))


def _clearly_helps(effect: MetricEffect | None) -> bool:
    return bool(effect and effect.ci and all(effect.metric.sign * end > 0 for end in effect.ci))
