"""What a design, or a budget, is likely to show, and what that would cost."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from pipelines.results.forecast import Forecast
from reports.formats import duration
from scorers import power
from scorers.design import Design
from scorers.metrics import JUDGE
from scorers.power import Assumptions, Power
from scorers.wording import hundredths, money, size


@dataclass(frozen=True)
class Affordable:
    k: int  # 0 where the budget does not cover one round
    detectable: Power | None


@dataclass(frozen=True)
class Prospects:
    detectable: Power | None
    wanted: Power | None  # the effect that was asked about, at the design's k
    needed: Power | None
    no_effect: Power
    needed_to_keep: Power | None  # where `pass_margin` asks for more than the verdict does
    budget: Affordable | None


def prospects(design: Design, effect: float, assumed: Assumptions, outlook: Forecast) -> Prospects:
    usd, budget = outlook.plan.spec.budget_usd, None
    if usd and outlook.cost(outlook.trials):
        k = outlook.affordable_k(usd)
        budget = Affordable(k, power.detectable(replace(design, k=k), assumed) if k else None)
    guarded = assumed.pass_rates and not (design.seeks_saving or design.parts)
    return Prospects(
        detectable=power.detectable(design, assumed),
        wanted=power.power(design, effect, assumed) if effect <= power.headroom(design, assumed) + 1e-9 else None,
        needed=power.needed(design, effect, assumed),
        no_effect=power.power(design, 0, assumed),
        needed_to_keep=power.needed(design, effect, assumed, to_keep=True) if guarded else None,
        budget=budget,
    )


def prospect_lines(design: Design, effect: float, outlook: Forecast, found: Prospects) -> Iterator[str]:
    yield from (_of_a_saving if design.seeks_saving else _of_a_gain)(design, effect, outlook, found)
    if found.budget:
        yield _of_the_budget(design, outlook, found.budget)
    if design.parts:
        yield from _of_a_screening(design)
    if design.traits.calls_code:
        yield "This holds for code whose results vary. If every repeat agrees, only more cases add power."


def _of_a_screening(design: Design) -> Iterator[str]:
    yield f"The power is for each part, corrected for there being {len(design.parts)}. Confirming a pruning costs more."
    if design.stop == "early":
        yield "stop=fixed is the better choice: a screening waits for its slowest part, so it seldom gains by stopping."


def _spend(design: Design, outlook: Forecast, found: Power) -> str:
    cost = f", {money(usd)}" if (usd := outlook.cost(found.trials)) else ""
    trials = f"{found.trials:,.0f} trials{' on average' if design.stop == 'early' else ''}"
    return f"{trials}{cost}, {duration(outlook.time(found.trials))}"


def gain_of(design: Design, effect: float) -> str:
    return f"{'part worth' if design.parts else 'gain of'} {size(design.metric, effect)}"


def _of_a_gain(design: Design, effect: float, outlook: Forecast, found: Prospects) -> Iterator[str]:
    gain = f"A {gain_of(design, effect)}"
    if one := found.detectable:
        yield f"Smallest detectable effect: {size(design.metric, one.effect)} ({one.better:.0%} power)."
    else:
        yield "Smallest detectable effect: none. No gain is likely to be found at this size."
    if one := found.wanted:
        yield f"{gain} has {one.better:.0%} power at k={design.k}: {_spend(design, outlook, one)}."
    if one := found.needed:
        yield f"{gain} needs k={one.k} for {one.better:.0%} power: {_spend(design, outlook, one)}."
    elif found.wanted:
        yield f"{gain} is not likely to be found at any practical k. Add cases, or lower the margin."
    elif design.metric == JUDGE:
        yield f"{gain} is more than a win rate can rise above 50%."
    else:
        yield f"{gain} is more than the baseline leaves room for. Add harder cases."
    if one := found.needed_to_keep:
        yield (
            f"KEEP also needs a pass rate shown within {hundredths(design.pass_margin)} points (pass_margin). "
            f"Both are {one.kept:.0%} likely at k={one.k}: {_spend(design, outlook, one)}."
        )
    one = found.no_effect
    idle = "For a part that does nothing" if design.parts else "With no real effect"
    yield f"{idle}, the chance of `equivalent` is {one.equivalent:.0%}: {_spend(design, outlook, one)}."


def _of_a_saving(design: Design, effect: float, outlook: Forecast, found: Prospects) -> Iterator[str]:
    quality = f"{size(design.metric, effect)} {'better' if effect > 0 else 'worse'}" if effect else "as good"
    candidate = f"A candidate that is {quality}"
    if one := found.detectable:
        yield f"Narrowest margin that k={design.k} can show: {size(design.metric, one.margin)} ({one.kept:.0%} power)."
    else:
        yield f"Narrowest margin that k={design.k} can show: none. KEEP is unlikely at this size."
    if one := found.wanted:
        yield (
            f"{candidate} is kept {one.kept:.0%} of the time at k={design.k} and a margin of "
            f"{size(design.metric, design.margin)}: {_spend(design, outlook, one)}."
        )
    if one := found.needed:
        yield f"{candidate} needs k={one.k} for {one.kept:.0%} power: {_spend(design, outlook, one)}."
    else:
        yield f"{candidate} is not likely to be kept at any practical k. It needs a larger saving, or a wider margin."


def _of_the_budget(design: Design, outlook: Forecast, budget: Affordable) -> str:
    usd = f"A budget of {money(outlook.plan.spec.budget_usd)}"
    if not budget.k:
        return f"{usd} does not cover one round, which costs about {money(outlook.cost(outlook.trials / design.k))}."
    if not (one := budget.detectable):
        aim = "give KEEP" if design.seeks_saving else "find any gain"
        return f"{usd} covers k={budget.k}, which is unlikely to {aim}."
    if design.seeks_saving:
        return f"{usd} covers k={budget.k}, which can show a margin of {size(design.metric, one.margin)}."
    return f"{usd} covers k={budget.k}, which can detect a {gain_of(design, one.effect)}."
