"""The tables that the terminal, Markdown and HTML share, as plain text."""

from typing import NamedTuple

from reports import formats, wording
from scorers.metrics import Metric
from scorers.result import Comparison, Interval, MetricEffect, Result, SweepResult


def crowded(result: Result) -> bool:
    """Whether there are too many candidates to lay out every one's figures at once."""
    return len(result.comparisons) > 2


class Table(NamedTuple):
    """Columns are words up to `first_figure`, and figures from there on."""

    header: list[str]
    rows: list[list[str]]
    first_figure: int = 1


def measured(comparison: Comparison) -> dict[str, MetricEffect]:
    """The metrics that either arm has a figure for, the primary one first."""
    ordered = sorted(comparison.metrics.items(), key=lambda item: item[0] != comparison.primary)
    return {name: each for name, each in ordered if each.baseline is not None or each.candidate is not None}


def metric_table(comparison: Comparison) -> Table:
    interval = f"{formats.level(comparison.ci_level)} interval"
    rows = [
        [
            each.metric.title + (" (primary)" if name == comparison.primary else ""),
            formats.amount(each.metric, each.baseline),
            formats.amount(each.metric, each.candidate),
            formats.change(each.metric, each.effect),
            formats.change_range(each.metric, each.ci),
        ]
        for name, each in measured(comparison).items()
    ]
    return Table(["Metric", comparison.baseline, comparison.candidate, "Difference", interval], rows)


def effect_text(metric: Metric, effect: float, ci: Interval | None) -> str:
    """A difference and its interval, short enough for a cell."""
    ends = formats.change_range(metric, ci) if ci else "no interval"
    return f"{metric.title.lower()} {formats.change(metric, effect)} ({ends})"


def primary_effect(comparison: Comparison) -> str:
    primary = comparison.primary_effect
    return "not measured" if primary.effect is None else effect_text(primary.metric, primary.effect, primary.ci)


def sweep_table(sweep: SweepResult) -> Table:
    rows = [
        [
            wording.job_name(job.overrides, job.result),
            wording.versus(comparison),
            primary_effect(comparison),
            ", ".join([comparison.verdict, *wording.flags(job.result)]),
            comparison.decision,
        ]
        for job in sweep.jobs
        for comparison in job.result.comparisons
    ]
    return Table(["Experiment", "Arms", "Difference", "Verdict", "Decision"], rows, first_figure=5)
