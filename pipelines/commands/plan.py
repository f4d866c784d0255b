"""`leverlab plan`: what a spec will take, and what it can detect."""

import math
from argparse import Namespace
from dataclasses import replace
from statistics import fmean, variance
from typing import TYPE_CHECKING, Any

from pipelines.errors import Exit, InputError
from pipelines.plan import make_plan
from pipelines.results.forecast import Forecast, by_case, forecast
from pipelines.results.reusable import find_reusable, reuse_notice
from pipelines.spec import load_spec
from pipelines.store import Store
from pipelines.system.files import encode
from scorers.design import Design
from scorers.metrics import COST, JUDGE, METRICS, PASSED

if TYPE_CHECKING:
    from pipelines.results.prospects import Prospects
    from scorers.power import Assumptions


def main(arguments: Namespace) -> int:

    loaded = load_spec(arguments.overrides)
    plan = make_plan(loaded)
    plan.reused = find_reusable(plan, Store(loaded.out))
    design = plan.design()
    check(arguments, design)
    from pipelines.results.prospects import prospect_lines, prospects

    outlook = forecast(plan, Store(loaded.out))
    assumed, basis = assumptions(arguments, design, outlook)
    assumed, beside = with_cost_and_passes(arguments, design, outlook, assumed)
    effect = arguments.effect if arguments.effect is not None else 0 if design.seeks_saving else design.margin
    found = prospects(design, effect, assumed, outlook)
    if plan.spec.json:
        print(encode(document(outlook, assumed, found)).decode(), end="")
    else:
        lines = [f"  {line}" for line in prospect_lines(design, effect, outlook, found)]
        heading = f"Simulated power, {basis}{beside}:"
        print(
            f"{plan.name}: nothing is run or spent",
            *outlook.lines(),
            *plan.preflight.cautions,
            *reuse_notice(plan),
            "",
            heading,
            *lines,
            sep="\n",
        )
    return Exit.RAN


def check(arguments: Namespace, design: Design) -> None:
    absolute = design.metric.is_absolute
    most = 1 if absolute or design.metric.lower_is_better else 10
    if arguments.saving is not None and not (design.seeks_saving and 0.01 <= arguments.saving < 1):
        raise InputError(f"--saving is {arguments.saving:g}. It takes goal=cheaper, and a share from 0.01 to below 1.")
    if design.seeks_saving and arguments.effect is not None and not -design.margin < arguments.effect < most:
        raise InputError(f"--effect is {arguments.effect:g}. Give a gain, or a loss within the margin, such as -0.02.")
    if not design.seeks_saving and arguments.effect is not None and not 0.001 <= arguments.effect < most:
        raise InputError(f"--effect is {arguments.effect:g}. Give a gain from 0.001 to below {most}: 15% is 0.15.")
    if arguments.rate is not None and not 0 <= arguments.rate <= 1:
        raise InputError(f"--rate is {arguments.rate:g}. Give a share from 0 to 1: 40% is 0.4.")
    if arguments.sigma is not None and not 0 < arguments.sigma <= 2:
        raise InputError(f"--sigma is {arguments.sigma:g}. Give a spread above 0 and up to 2, such as 0.5.")
    fit = None if design.metric == JUDGE else "rate" if absolute else "sigma"
    for flag in ("rate", "sigma"):
        if flag != fit and getattr(arguments, flag) is not None:
            remedy = f"Use --{fit}." if fit else "Leave it out."
            raise InputError(f"--{flag} does not apply to the primary metric, {design.primary}. {remedy}")


def assumptions(arguments: Namespace, design: Design, outlook: Forecast) -> tuple["Assumptions", str]:
    """The baseline's behaviour, and where that comes from in words."""
    from scorers.power import USUAL, Assumptions

    if design.metric == JUDGE:
        return USUAL, "assuming that the judge is asked about every pair and calls none a tie"
    earlier = by_case(outlook.like[0].same, design.primary) if design.primary in METRICS else {}
    seen, label = [earlier[case] for case in design.cases_with(design.primary) if case in earlier], design.metric.label
    if design.metric.is_absolute:
        spread = USUAL.all_or_nothing if design.metric.is_rate else all_or_nothing(seen, USUAL.all_or_nothing)
        varying = "" if design.metric.is_rate else f", with {spread:.0%} of the variance of a yes or no"
        if arguments.rate is None and seen:
            rates = list(map(smoothed, seen))
            basis = f"with each case's baseline {label} from the history (mean {fmean(rates):.0%}){varying}"
            return Assumptions(rates, all_or_nothing=spread), basis
        rate = USUAL.means[0] if arguments.rate is None else arguments.rate
        basis = f"assuming a baseline {label} of {rate:.0%} on every case{varying}"
        return Assumptions([rate], all_or_nothing=spread), basis
    repeated = [values for values in seen if len(values) > 1 and min(values) > 0]
    if arguments.sigma is None and (sigma := log_spread(repeated)):
        return Assumptions(list(map(fmean, repeated)), sigma), f"with the {label} as in the history (sigma {sigma:.2f})"
    sigma = arguments.sigma or USUAL.sigma
    return Assumptions([1.0], sigma), f"assuming a lognormal {label} with sigma {sigma:g}, alike on every case"


def all_or_nothing(seen: list[list[float]], usual: float) -> float:
    """The scores' variance within cases, over that of a yes or no. A few trials are drawn towards the usual figure."""
    repeated = [values for values in seen if len(values) > 1]
    found = sum(len(values) * variance(values) for values in repeated)
    most = sum(len(values) * fmean(values) * (1 - fmean(values)) for values in repeated)
    return min(1.0, (found + usual) / (most + 1))


def with_cost_and_passes(
    arguments: Namespace, design: Design, outlook: Forecast, assumed: "Assumptions"
) -> tuple["Assumptions", str]:
    """What else KEEP rests on, and the words for it."""
    words, earlier = "", outlook.like[0].same
    tested = any(case.measures(PASSED) for case in outlook.plan.agent_cases)
    # A gain in a rate or a score tends to bring the pass rate with it, so there equal rates would mislead.
    if tested and design.metric != PASSED and (design.seeks_saving or not design.metric.is_absolute):
        rates = list(map(smoothed, by_case(earlier, PASSED.name).values())) or [0.5]
        assumed, words = replace(assumed, pass_rates=rates), f", and a pass rate of {fmean(rates):.0%} in both arms"
    if design.seeks_saving:
        baseline, *candidates = (price.each for price in outlook.usd)
        by_prices = 1 - max(candidates) / baseline if baseline else 0
        # Arms with no trials of their own share one price, which says nothing of a saving.
        saving = arguments.saving or (min(by_prices, 0.99) if abs(by_prices) >= 0.01 else assumed.saving)
        source = "by the prices above" if saving == by_prices else "as given" if arguments.saving else "assumed"
        sigma = log_spread(list(by_case(earlier, COST.name).values())) or assumed.cost_sigma
        assumed = replace(assumed, saving=saving, cost_sigma=sigma)
        words += f", and a cost that is {abs(saving):.0%} {'lower' if saving > 0 else 'higher'} ({source})"
    return assumed, words


def smoothed(values: list[float]) -> float:
    """With half a pass and half a fail, since a few trials that agree do not show that a case is certain."""
    return (sum(values) + 0.5) / (len(values) + 1)


def log_spread(seen: list[list[float]]) -> float | None:
    spreads = [variance(map(math.log, values)) for values in seen if len(values) > 1 and min(values) > 0]
    return min(max(math.sqrt(fmean(spreads)), 0.01), 2) if spreads else None


def document(outlook: Forecast, assumed: "Assumptions", found: "Prospects") -> dict[str, Any]:
    plan, trials = outlook.plan, outlook.trials
    return {
        "name": plan.name,
        "simulated": plan.simulated,
        "arms": [arm.name for arm in plan.arms],
        "parts": plan.parts.names if plan.parts else [],
        "cases": len(plan.cases),
        **{key: getattr(plan.spec, key) for key in ("k", "stop", "primary", "goal", "budget_usd")},
        "trials": trials,
        "cost_usd": outlook.cost(trials),
        "trial_usd": {arm.name: price.each for arm, price in zip(plan.arms, outlook.usd, strict=True)},
        "seconds": outlook.time(trials),
        "cost_from_history": all(price.seen for price in outlook.usd),
        "assumptions": assumed,
        **vars(found),
    }
