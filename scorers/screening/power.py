"""What a screening can detect. Every trial informs on every part, so each has the power of one A/B at its level."""

from dataclasses import replace

from scorers import power as two_arms
from scorers.power import USUAL, Assumptions, Power
from scorers.screening.design import Screening


def power(design: Screening, effect: float, assumed: Assumptions = USUAL) -> Power:
    """The outlook for one part with this effect. `trials` is the most that can run, as all parts stop together."""
    return _for_all_parts(design, two_arms.power(design.as_candidates, effect, assumed))


def detectable(design: Screening, assumed: Assumptions = USUAL) -> Power | None:
    """The smallest effect that is likely to be found; None if not even the largest is."""
    found = two_arms.detectable(design.as_candidates, assumed) if design.k >= design.least_k else None
    return _for_all_parts(design, found) if found else None


def needed(design: Screening, effect: float, assumed: Assumptions = USUAL) -> Power | None:
    """About the least k that is likely to find a part with this effect; None if no practical one is."""
    found = two_arms.needed(design.as_candidates, effect, assumed)
    if found and found.k < design.least_k:
        return power(replace(design, k=design.least_k), effect, assumed)
    return _for_all_parts(design, found) if found else None


def _for_all_parts(design: Screening, one: Power) -> Power:
    outlook = replace(one, trials=2.0 * one.k * len(design.cases))
    return outlook if one.k >= design.least_k else replace(outlook, better=0.0, equivalent=0.0)
