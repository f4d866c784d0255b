"""The cases, trials and judgements that an experiment's page lets a reader browse."""

from collections.abc import Callable, Sequence
from functools import cache
from urllib.parse import quote

from msgspec import Struct

from reports import formats
from reports.html.budget import ceiling
from reports.html.page import script_json
from scorers.metrics import METRICS, Metric
from scorers.result import CaseSummary, Result
from scorers.trial import Trial
from scorers.wording import CHECK_FAULTS

# Prompts, answers and reasons share this many bytes of the page.
_ROOM_FOR_TEXT = 3_000_000
_LONGEST_TEXT = 20_000
_CASE_TEXTS = {"prompt": "Prompt", "input": "Input", "expected": "Expected", "wrong": "Known wrong", "why": "Why"}
_Clip = Callable[[str], str]


class _Cell(Struct, kw_only=True, omit_defaults=True):
    """One arm on one case."""

    level: str = ""
    change: str = ""
    ci: str = ""
    gain: float = 0  # the effect, signed so that more is better
    regressed: bool = False


class _Case(Struct, kw_only=True, omit_defaults=True):
    id: str
    texts: dict[str, str]
    tags: list[str]
    cells: list[_Cell]


class _Trial(Struct, kw_only=True, omit_defaults=True):
    case: int
    arm: int
    round: int
    status: str
    mark: str
    values: list[float | None]  # in the order of the page's metrics
    shown: list[str | None]
    texts: dict[str, str] = {}
    fired: bool = False
    href: str | None = None


def records(result: Result, trials: Sequence[Trial]) -> dict[str, object]:
    """Cases come with the regressions first; trials keep their order."""
    arms = {arm.name: position for position, arm in enumerate(result.arms)}
    clip = _clipper(result, trials)
    cases = _cases(result, trials, arms, clip)
    positions = {case_id: position for position, case_id in enumerate(cases)}
    known = METRICS | {name: each.metric for one in result.comparisons for name, each in one.metrics.items()}
    metrics = [metric for name, metric in known.items() if any(trial.measure(name) is not None for trial in trials)]
    show = cache(_show)
    return {
        "metrics": [
            {"key": metric.name, "name": metric.trial_title or metric.title, "rate": metric.is_rate}
            for metric in metrics
        ],
        "cases": list(cases.values()),
        "trials": [
            _Trial(
                case=positions[trial.case_id],
                arm=arms[trial.arm],
                round=trial.trial,
                status=trial.status,
                mark=_mark(trial),
                values=(values := [trial.measure(metric.name) for metric in metrics]),
                shown=list(map(show, metrics, values)),
                texts={label: clip(text) for label, text in _trial_texts(trial).items()},
                fired=bool(trial.activated),
                href=quote(trial.folder) if trial.folder else None,
            )
            for trial in trials
        ],
        "judgements": [
            {
                "case": positions[each.case_id],
                "arm": arms[each.candidate],
                "round": each.trial,
                "winner": each.winner,
                "reasons": [clip(reason) for reason in each.reasons],
            }
            for each in sorted(result.judgements, key=lambda each: (each.winner in (None, "tie"), each.winner is None))
            if each.case_id in positions
        ],
    }


def _show(metric: Metric, value: float | None) -> str | None:
    if value is None:
        return None
    return ("pass" if value else "fail") if metric.is_rate else formats.amount(metric, value)


def _mark(trial: Trial) -> str:
    if trial.status == "error":
        return "error"
    return trial.outcome or ("scored" if trial.passed is None else "pass" if trial.passed else "fail")


def _trial_texts(trial: Trial) -> dict[str, str]:
    used = None if trial.activated is None else "fired" if trial.activated else "did not fire"
    texts = {
        "Answer": "(empty)" if trial.answer == "" else trial.answer,
        "Detail": trial.detail,
        "Tests": None if trial.tests_total is None else f"{trial.tests_passed:,} of {trial.tests_total:,} passed",
        "Failed": "\n".join(trial.tests_failed),
        "Skipped": "\n".join(trial.tests_skipped),
        "Never ran": "\n".join(trial.tests_unrun),
        "Checks": " ".join(f"This trial {CHECK_FAULTS[fault]}." for fault in trial.check_faults),
        "Skill": "was not loaded by the CLI" if trial.skill_loaded is False else used,
        "Changed protected files": ", ".join(trial.tampered),
        "Tool calls denied": ", ".join(trial.denied),
        "Ran on": " ".join(filter(None, [trial.cli, trial.cli_version, trial.model and f"({trial.model})"])),
    }
    return {label: text for label, text in texts.items() if text}


def _case_texts(case: CaseSummary) -> dict[str, str]:
    return {label: text for field, label in _CASE_TEXTS.items() if (text := getattr(case, field))}


def _clipper(result: Result, trials: Sequence[Trial]) -> _Clip:
    """Cuts the longest texts, as far as it takes for all of them to fit."""
    texts = [
        *(text for case in result.cases for text in _case_texts(case).values()),
        *(text for trial in trials for text in _trial_texts(trial).values()),
        *(reason for judgement in result.judgements for reason in judgement.reasons),
    ]

    @cache
    def weight(text: str) -> int:
        return len(script_json(formats.printable(text[:_LONGEST_TEXT])).encode())

    most = max(ceiling([weight(text) for text in texts], _ROOM_FOR_TEXT), 80)

    @cache
    def clip(text: str) -> str:
        kept = min(len(text), _LONGEST_TEXT) * min(most, weight(text)) // weight(text)
        notice = f"… [cut: {len(text):,} characters in all]" if kept < len(text) else ""
        return formats.printable(text[:kept]) + notice

    return clip


def _cases(result: Result, trials: Sequence[Trial], arms: dict[str, int], clip: _Clip) -> dict[str, _Case]:
    summaries = {case.id: case for case in result.cases}
    compared = (effect.case_id for comparison in result.comparisons for effect in comparison.cases)
    cases = {}
    for case_id in dict.fromkeys([*summaries, *compared, *(trial.case_id for trial in trials)]):
        case = summaries.get(case_id) or CaseSummary(id=case_id)
        tags = {"adversarial": case.adversarial, "skill should not fire": case.should_activate is False}
        cases[case_id] = _Case(
            id=formats.one_line(case_id),
            texts={label: clip(text) for label, text in _case_texts(case).items()},
            tags=[tag for tag, applies in tags.items() if applies],
            cells=[_Cell() for _ in arms],
        )
    for comparison in result.comparisons:
        metric = comparison.metric
        for effect in comparison.cases:
            cells = cases[effect.case_id].cells
            if effect.baseline is not None:
                cells[arms[comparison.baseline]].level = formats.amount(metric, effect.baseline)
            cells[arms[comparison.candidate]] = _Cell(
                level="" if effect.candidate is None else formats.amount(metric, effect.candidate),
                change=formats.change(metric, effect.effect) if effect.effect else "",
                ci=formats.change_range(metric, effect.ci) if effect.effect and effect.ci else "",
                gain=metric.sign * (effect.effect or 0),
                regressed=effect.regressed,
            )
    return dict(sorted(cases.items(), key=lambda item: _rank(item[1])))


def _rank(case: _Case) -> tuple[bool, float, float]:
    """Guards tripped, then losses, then gains, each largest first; cases with no difference come last."""
    gains = [cell.gain for cell in case.cells]
    return not any(cell.regressed for cell in case.cells), min(gains), -max(gains)
