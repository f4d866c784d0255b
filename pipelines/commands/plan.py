"""`leverlab plan`: what a spec will take, and what it can detect."""

import math
from argparse import Namespace
from statistics import fmean, variance
from typing import TYPE_CHECKING, Any

from pipelines.errors import Exit, InputError
from pipelines.plan import make_plan
from pipelines.results.forecast import Forecast, by_case, forecast
from pipelines.spec import load_spec
from pipelines.store import Store
from pipelines.system.files import encode
from reports.formats import duration, money
from scorers.design import Design
from scorers.metrics import JUDGE, METRICS
from scorers.wording import size

if TYPE_CHECKING:
    from scorers.power import Assumptions, Power


def main(arguments: Namespace) -> int:

    loaded = load_spec(arguments.overrides)
    plan = make_plan(loaded)
    design = plan.design()
    check(arguments, design)
    from scorers import power

    outlook = forecast(plan, Store(loaded.out))
    assumed, basis = assumptions(arguments, design, outlook)
    effect = arguments.effect or design.margin
    figures = {
        "detectable": power.detectable(design, assumed),
        "wanted": power.power(design, effect, assumed) if effect <= power.headroom(design, assumed) + 1e-9 else None,
        "needed": power.needed(design, effect, assumed),
        "no_effect": power.power(design, 0, assumed),
    }
    if plan.spec.json:
        print(encode(document(outlook, assumed, figures)).decode(), end="")
    else:
        lines = [*outlook.lines(), "", f"Simulated power, {basis}:", *power_lines(design, effect, outlook, **figures)]
        print(f"{plan.name}: nothing is run or spent", *lines, sep="\n")
    return Exit.RAN


def check(arguments: Namespace, design: Design) -> None:
    absolute = design.metric.is_absolute
    most = 1 if absolute or design.metric.lower_is_better else 10
    if arguments.effect is not None and not 0.001 <= arguments.effect < most:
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
    earlier = by_case(outlook.like[0], design.primary) if design.primary in METRICS else {}
    seen, label = [earlier[case] for case in design.cases_with(design.primary) if case in earlier], design.metric.label
    if design.metric.is_absolute:
        spread = USUAL.all_or_nothing if design.metric.is_rate else all_or_nothing(seen, USUAL.all_or_nothing)
        varying = "" if design.metric.is_rate else f", with {spread:.0%} of the variance of a yes or no"
        if arguments.rate is None and seen:
            # Half a pass and half a fail, since a few trials that agree do not show that a case is certain.
            rates = [(sum(values) + 0.5) / (len(values) + 1) for values in seen]
            basis = f"with each case's baseline {label} from the history (mean {fmean(rates):.0%}){varying}"
            return Assumptions(rates, all_or_nothing=spread), basis
        rate = USUAL.means[0] if arguments.rate is None else arguments.rate
        basis = f"assuming a baseline {label} of {rate:.0%} on every case{varying}"
        return Assumptions([rate], all_or_nothing=spread), basis
    repeated = [values for values in seen if len(values) > 1 and min(values) > 0]
    if arguments.sigma is None and repeated:
        sigma = min(max(math.sqrt(fmean(variance(map(math.log, values)) for values in repeated)), 0.01), 2)
        return Assumptions(list(map(fmean, repeated)), sigma), f"with the {label} as in the history (sigma {sigma:.2f})"
    sigma = arguments.sigma or USUAL.sigma
    return Assumptions([1.0], sigma), f"assuming a lognormal {label} with sigma {sigma:g}, alike on every case"


def all_or_nothing(seen: list[list[float]], usual: float) -> float:
    """The scores' variance within cases, over that of a yes or no. A few trials are drawn towards the usual figure."""
    repeated = [values for values in seen if len(values) > 1]
    found = sum(len(values) * variance(values) for values in repeated)
    most = sum(len(values) * fmean(values) * (1 - fmean(values)) for values in repeated)
    return min(1.0, (found + usual) / (most + 1))


def power_lines(design: Design, effect: float, outlook: Forecast, **figures: "Power | None") -> list[str]:
    def spend(found: "Power") -> str:

        cost = f", {money(usd)}" if (usd := outlook.cost(found.trials)) else ""
        trials = f"{found.trials:,.0f} trials{' on average' if design.stop == 'early' else ''}"
        return f"{trials}{cost}, {duration(outlook.time(found.trials))}"

    gain, lines = f"A gain of {size(design.metric, effect)}", []
    if found := figures["detectable"]:
        lines.append(f"Smallest detectable effect: {size(design.metric, found.effect)} ({found.better:.0%} power).")
    else:
        lines.append("Smallest detectable effect: none. No gain is likely to be found at this size.")
    if found := figures["wanted"]:
        lines.append(f"{gain} has {found.better:.0%} power at k={design.k}: {spend(found)}.")
    if found := figures["needed"]:
        lines.append(f"{gain} needs k={found.k} for {found.better:.0%} power: {spend(found)}.")
    elif figures["wanted"]:
        lines.append(f"{gain} is not likely to be found at any practical k. Add cases, or lower the margin.")
    elif design.metric == JUDGE:
        lines.append(f"{gain} is more than a win rate can rise above 50%.")
    else:
        lines.append(f"{gain} is more than the baseline leaves room for. Add harder cases.")
    if found := figures["no_effect"]:
        lines.append(f"With no real effect, the chance of `equivalent` is {found.equivalent:.0%}: {spend(found)}.")
    if design.traits.calls_code:
        lines.append("This holds for code whose results vary. If every repeat agrees, only more cases add power.")
    return [f"  {line}" for line in lines]


def document(outlook: Forecast, assumed: "Assumptions", figures: dict[str, "Power | None"]) -> dict[str, Any]:
    plan, trials = outlook.plan, outlook.trials
    return {
        "name": plan.name,
        "simulated": plan.simulated,
        "arms": [arm.name for arm in plan.arms],
        "cases": len(plan.cases),
        **{key: getattr(plan.spec, key) for key in ("k", "stop", "primary")},
        "trials": trials,
        "cost_usd": outlook.cost(trials),
        "seconds": outlook.time(trials),
        "cost_from_history": all(price.seen for price in outlook.usd),
        "assumptions": assumed,
        **figures,
    }
