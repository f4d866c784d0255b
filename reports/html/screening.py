"""A screening's rows, with each interval placed against zero and the margin."""

from typing import NamedTuple

from reports import screening, tables
from scorers.metrics import PASSED, Metric
from scorers.result import Interval, MetricEffect, PartEffect, Result

_ROOM_AT_THE_ENDS = 1.06


class Bar(NamedTuple):
    """Places are percentages of the track's width, with zero at 50."""

    dot: float
    ends: Interval | None
    margin: float | None  # on each side of zero


class Figure(NamedTuple):
    metric: Metric
    change: str
    interval: str
    bar: Bar | None


class Row(NamedTuple):
    part: PartEffect
    figures: list[Figure]
    table: tables.Table  # every metric, off and on


def rows(result: Result) -> list[Row]:
    columns = [_column(result, metric) for metric in screening.shown_metrics(result)]
    return [
        Row(part, figures, tables.part_metric_table(result, part))
        for part, *figures in zip(result.parts, *columns, strict=True)
    ]


def _drawn(effect: MetricEffect | None) -> tuple[float, ...]:
    """The effect and then its interval's ends, if it has them in the margin's units."""
    if effect is None or effect.effect is None:
        return ()
    if effect.metric.is_absolute:
        return (effect.effect, *(effect.ci or ()))
    return (effect.relative, *effect.relative_ci) if effect.relative is not None and effect.relative_ci else ()


def _column(result: Result, metric: Metric) -> list[Figure]:
    """The parts share one scale."""
    effects = [part.metrics.get(metric.name) for part in result.parts]
    is_primary = metric == screening.primary(result.parts[0]).metric
    margin = result.margin if is_primary else result.pass_margin if metric == PASSED else None
    reach = max([margin or 0, *(abs(value) for effect in effects for value in _drawn(effect))]) or 1
    scale = 50 / reach / _ROOM_AT_THE_ENDS

    def bar(effect: MetricEffect | None) -> Bar | None:
        if not (places := [round(50 + value * scale, 2) for value in _drawn(effect)]):
            return None
        return Bar(places[0], (places[1], places[2]) if places[1:] else None, margin and round(margin * scale, 2))

    return [Figure(metric, *screening.change(effect), bar(effect)) for effect in effects]
