"""One experiment's page."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import msgspec

from reports import formats, judging, ranking
from reports.html import arms, charts, graders
from reports.html.evidence import CHECK_LOGS, Evidence
from reports.html.page import colour, script_json, write_page
from reports.html.records import records
from scorers.layout import (
    ANSWER_FILE,
    DIFF_FILE,
    REPORT_FILE,
    STDERR_FILE,
    STDOUT_FILE,
    SUBMISSION_FILE,
    TRANSCRIPT_FILE,
)
from scorers.result import Result
from scorers.trial import Trial

# With Plotly's 5 MB, this keeps a report small enough to send by mail.
_ROOM_FOR_DATA = 15_000_000
_VIEWS = {
    "Diff": [DIFF_FILE],
    "Answer": [ANSWER_FILE],
    "Files": [SUBMISSION_FILE],
    "Transcript": [TRANSCRIPT_FILE],
    "Checks": list(CHECK_LOGS),
    "Output": [STDERR_FILE, STDOUT_FILE],
}


def write_experiment(result: Result, trials: Sequence[Trial], folder: Path) -> None:
    """Writes `folder/report.html`, with excerpts of the files in each trial's own folder."""
    colours = {arm.name: colour(position) for position, arm in enumerate(result.arms)}
    evidence = Evidence(trials, folder)
    data = {
        "arms": [{"name": formats.one_line(name), "colour": shade} for name, shade in colours.items()],
        "judged": any(map(judging.decides, result.comparisons)),
        "views": _VIEWS,
        "viewOrder": sorted(_VIEWS, key=lambda view: view == "Diff" and not evidence.any_has(DIFF_FILE)),
        "unprintable": formats.UNPRINTABLE.pattern,
        "effects": charts.effects(result, colours),
        "rounds": charts.rounds(result, colours),
        "money": charts.value_for_money(result, colours),
        **records(result, trials, evidence),
    }
    encoded = script_json(data)
    write_page(
        "experiment.html",
        folder / REPORT_FILE,
        result=result,
        colours=colours,
        standings=ranking.standings(result),
        data=data,
        encoded=encoded,
        settings=arms.settings(result),
        totals=arms.totals(result),
        graders=graders.rows(result),
        failing_tests=arms.failing_tests(result),
        behaviour=arms.behaviour(result),
        manifest=list(_flattened(result.manifest.to_dict())),
        evidence=evidence,
        room=_ROOM_FOR_DATA - len(encoded.encode()),
    )


def _flattened(entries: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in entries.items():
        if isinstance(value, Mapping) and value:
            yield from _flattened(value, f"{prefix}{key}.")
        elif value not in (None, [], {}):
            text = (
                value if isinstance(value, str) else msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
            )
            yield f"{prefix}{key}", formats.shorten(text, 2000)
