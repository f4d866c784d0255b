"""What the charts show. The page's scripts lay it out, as only they know the width and the theme."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from msgspec import Struct

from reports import formats, tables, wording
from scorers.result import Comparison, Interval, MetricEffect, Result
from scorers.trial import RATES


class Mark(Struct, kw_only=True):
    """An effect and its interval, in the unit of the chart's axis."""

    name: str
    colour: int
    effect: float
    ci: Interval | None
    wide: Interval | None = None  # for new cases
    text: str
    hover: str
    doubtful: bool = False  # drawn hollow


class Row(Struct, kw_only=True):
    label: str
    hint: str
    margin: float | None
    marks: list[Mark]


class Scale(NamedTuple):
    """The axis on which one effect is drawn."""

    title: str
    factor: float
    has_margin: bool


_POINTS = Scale("Difference in percentage points", 100, True)
_RELATIVE = Scale("Difference as a percentage of the baseline", 100, True)


def own_scale(name: str) -> Scale:
    return _POINTS if name in RATES else Scale(f"Difference in {name}", 1, False)


def _scaled(ci: Interval | None, factor: float) -> Interval | None:
    return (ci[0] * factor, ci[1] * factor) if ci else None


def own_mark(comparison: Comparison, name: str, effect: float, ci: Interval | None, colour: int) -> Mark:
    """An effect on `own_scale(name)`."""
    factor = own_scale(name).factor
    return Mark(
        name=comparison.candidate,
        colour=colour,
        effect=effect * factor,
        ci=_scaled(ci, factor),
        text=formats.change(name, effect),
        hover=f"{wording.versus(comparison)}\n{tables.effect_text(name, effect, ci)}",
    )


def placed(comparison: Comparison, name: str, metric: MetricEffect, colour: int) -> tuple[Scale, Mark] | None:
    """An effect on the scale that the margin applies to, where it has a figure on that scale."""
    if metric.effect is None:
        return None
    mark = own_mark(comparison, name, metric.effect, metric.ci, colour)
    if name not in RATES and metric.relative is not None and (metric.relative_ci or not metric.ci):
        mark.effect, mark.ci = metric.relative * 100, _scaled(metric.relative_ci, 100)
        mark.text = formats.hundredths(metric.relative) + "%"
        return _RELATIVE, mark
    if name == comparison.primary:
        mark.wide = _scaled(metric.ci_new_cases, own_scale(name).factor)
    return own_scale(name), mark


def direction(metric: MetricEffect) -> str:
    return "lower is better" if metric.lower_is_better else "higher is better"


def row(label: str, hint: str, scale: Scale, margin: float) -> Row:
    return Row(label=label, hint=hint, margin=margin * scale.factor if scale.has_margin else None, marks=[])


def panels(rows: Iterable[tuple[Scale, Row]]) -> list[dict[str, object]]:
    """One chart for each scale."""
    by_scale: dict[Scale, list[Row]] = {}
    for scale, each in rows:
        by_scale.setdefault(scale, []).append(each)
    return [{"title": scale.title, "rows": found} for scale, found in by_scale.items()]


def effects(result: Result, colours: Mapping[str, int]) -> list[dict[str, object]]:
    rows: dict[tuple[Scale, str], Row] = {}
    for comparison in result.comparisons:
        for name, metric in tables.measured(comparison).items():
            if found := placed(comparison, name, metric, colours[comparison.candidate]):
                scale, mark = found
                hint = f"primary · {direction(metric)}" if name == comparison.primary else direction(metric)
                empty = row(formats.metric_name(name), hint, scale, result.margin)
                rows.setdefault((scale, name), empty).marks.append(mark)
    return panels((scale, each) for (scale, _), each in rows.items())


def rounds(result: Result, colours: Mapping[str, int]) -> dict[str, object] | None:
    """The primary effect at each look of a run that could stop early."""
    series = []
    for comparison in result.comparisons:
        shade = colours[comparison.candidate]
        looks = [
            {"round": look.round, "mark": own_mark(comparison, comparison.primary, look.effect, look.ci, shade)}
            for look in comparison.looks
            if look.effect is not None
        ]
        if looks:
            series.append(looks)
    if not series or result.stop != "early":
        return None
    scale = own_scale(result.comparisons[0].primary)
    return {"title": scale.title, "margin": row("", "", scale, result.margin).margin, "series": series}


def value_for_money(result: Result, colours: Mapping[str, int]) -> list[dict[str, object]]:
    """Each arm's pass rate and mean cost; nothing unless two arms have both."""
    points: list[dict[str, object]] = [
        {
            "name": arm.name,
            "colour": colours[arm.name],
            "cost": arm.mean_cost_usd,
            "rate": arm.pass_rate.value * 100,
            "ci": _scaled(arm.pass_rate.ci, 100),
            "hover": f"{arm.name}\npassed {formats.estimate('passed', arm.pass_rate)}\n"
            f"{formats.money(arm.mean_cost_usd)} a trial",
        }
        for arm in result.arms
        if arm.pass_rate and arm.pass_rate.value is not None and arm.mean_cost_usd is not None
    ]
    return points if len(points) > 1 else []
