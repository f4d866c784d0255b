"""The pages that span experiments: a sweep's report, and the history."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from reports import formats, wording
from reports.html import charts
from reports.html.page import REPORT_FILE, colour, write_page
from scorers.result import Result, SweepResult


class Entry(NamedTuple):
    """An experiment as a list shows it."""

    title: str
    result: Result
    href: str
    flags: list[str]
    ran_on: str


def _ran_on(result: Result) -> str:
    clis = dict.fromkeys(cli for arm in result.arms for cli in arm.clis)
    models = dict.fromkeys(model for arm in result.arms for model in arm.models)
    return " · ".join(", ".join(names) for names in (clis, models) if names)


def _entry(title: str, result: Result, out: str, *more_flags: str) -> Entry:
    cross_cli = result.lever == "cli" or len({frozenset(arm.clis) for arm in result.arms if arm.clis}) > 1
    flags = [*wording.flags(result), *(["cross-CLI"] if cross_cli else []), *more_flags]
    return Entry(title, result, f"{out}experiments/{quote(result.id, safe='')}/{REPORT_FILE}", flags, _ran_on(result))


def _colours(results: Iterable[Result]) -> dict[str, int]:
    candidates = dict.fromkeys(comparison.candidate for result in results for comparison in result.comparisons)
    return {name: colour(position) for position, name in enumerate(candidates, start=1)}


def write_sweep(sweep: SweepResult, folder: Path) -> None:
    """Writes `folder/report.html`, which links to `../../experiments/ID/report.html`."""
    apart = ["not comparable across rows"] if sweep.confounded else []
    entries = [_entry(wording.job_name(job.overrides, job.result), job.result, "../../", *apart) for job in sweep.jobs]
    colours = _colours(job.result for job in sweep.jobs)
    rows = []
    for entry in entries:
        for comparison in entry.result.comparisons:
            name = comparison.primary
            metric = comparison.metrics.get(name)
            if metric and (found := charts.placed(comparison, name, metric, colours[comparison.candidate])):
                scale, mark = found
                mark.doubtful = _doubtful(entry.result)
                hint = f"{comparison.candidate} vs {comparison.baseline} · {formats.metric_name(name).lower()}"
                row = charts.row(entry.title, hint, scale, entry.result.margin)
                row.marks.append(mark)
                rows.append((scale, row))
    data = {"effects": charts.panels(rows)}
    write_page("sweep.html", folder / REPORT_FILE, sweep=sweep, entries=entries, colours=colours, data=data)


def write_history(results: Sequence[Result], path: Path, confounds: Mapping[str, list[str]]) -> None:
    """`confounds` gives, by the name of a spec, why its runs cannot be compared with one another."""
    entries = [
        _entry(result.name, result, "", *(["not comparable over time"] if confounds.get(result.name) else []))
        for result in sorted(results, key=lambda result: (result.started_at, result.id), reverse=True)
    ]
    colours = _colours(entry.result for entry in reversed(entries))
    by_spec: dict[str, list[Entry]] = {}
    for entry in entries:
        by_spec.setdefault(entry.title, []).append(entry)
    specs = [
        {
            "name": formats.one_line(name),
            "confounds": formats.one_line(wording.sentences(*confounds.get(name, []))),
            "trends": trends,
        }
        for name, runs in by_spec.items()
        if (trends := _trends(runs[::-1], colours))
    ]
    write_page("history.html", path, entries=entries, colours=colours, data={"specs": specs})


def _doubtful(result: Result) -> bool:
    return not result.complete or bool(wording.confounds(result))


def _trends(runs: list[Entry], colours: Mapping[str, int]) -> list[dict[str, object]]:
    """A chart for each question that the spec's runs asked, oldest run first; the latest question leads."""
    by_question: dict[tuple[str, str], list[dict[str, object]]] = {}
    for run in runs:
        marks = {}
        for comparison in run.result.comparisons:
            metric = comparison.metrics.get(comparison.primary)
            if metric and metric.effect is not None:
                shade = colours[comparison.candidate]
                mark = charts.own_mark(comparison, comparison.primary, metric.effect, metric.ci, shade)
                mark.doubtful = _doubtful(run.result)
                mark.hover += "\n" + ", ".join([comparison.verdict, *run.flags])
                marks[f"{comparison.candidate} vs {comparison.baseline}"] = mark
        if marks:
            question = (run.result.lever, run.result.comparisons[0].primary)
            points = by_question[question] = by_question.pop(question, [])
            points.append(
                {
                    "when": formats.moment(run.result.started_at),
                    "ranOn": run.ran_on,
                    "simulated": run.result.simulated,
                    "href": run.href,
                    "marks": marks,
                }
            )
    return [
        {
            "heading": f"{formats.metric_name(metric)}, lever {lever}",
            "title": charts.own_scale(metric).title,
            "runs": points,
        }
        for (lever, metric), points in reversed(by_question.items())
    ]
