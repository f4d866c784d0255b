"""What a screening found, in the words and the table that every medium shares."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from reports import formats, wording
from reports.wording import Note
from scorers.metrics import COST, PASSED, Metric
from scorers.result import MetricEffect, PartEffect, Result
from scorers.wording import counted, listed, size

Standing = Literal["helps", "harms", "little", "suggestive", "open"]


class _Words(NamedTuple):
    label: str
    of_one: str
    of_several: str


_STANDINGS: dict[Standing, _Words] = {
    "helps": _Words("Helps", "helps", "help"),
    "harms": _Words("Harms", "harms", "harm"),
    "little": _Words("Adds little at best", "adds little at best", "add little at best"),
    "suggestive": _Words("Only suggestive", "is only suggestive", "are only suggestive"),
    "open": _Words("Still open", "is still open", "are still open"),
}
_SPARED = "Dropping such a part could lower the pass rate or raise the cost."
_BY_VERDICT: dict[str, Standing] = {
    "better": "helps",
    "worse": "harms",
    "equivalent": "little",
    "suggestive": "suggestive",
}


def standing(part: PartEffect) -> Standing:
    """One that is dropped without a verdict may harm, but is shown not to help by the margin."""
    return _BY_VERDICT.get(part.verdict) or ("little" if part.dropped else "open")


def _groups(result: Result) -> dict[_Words, list[PartEffect]]:
    groups = {words: [part for part in result.parts if standing(part) == key] for key, words in _STANDINGS.items()}
    return {words: parts for words, parts in groups.items() if parts}


def dropped(result: Result) -> list[PartEffect]:
    return [part for part in result.parts if part.dropped]


def subject(result: Result) -> str:
    return counted(len(result.parts), result.traits.noun)


def title(result: Result) -> str:
    """The noun at the head of a column. `capitalize` would spoil "MCP server"."""
    return result.traits.noun[:1].upper() + result.traits.noun[1:]


def counts(result: Result) -> str:
    *first, last = (
        f"{len(parts)} {words.of_several if parts[1:] else words.of_one}" for words, parts in _groups(result).items()
    )
    return (f"{', '.join(first)} and {last}" if first else last) + _judged_by(result, ", judged by {} alone")


def _judged_by(result: Result, form: str) -> str:
    """Without it, a part that raises the pass rate at no cost would be said to add nothing."""
    metric = primary(result.parts[0]).metric
    return "" if metric.name == PASSED.name else form.format(formats.metric_name(metric))


def headline(result: Result) -> str:
    if result.screening and result.screening.inseparable:
        return f"This run cannot tell the {subject(result)} apart"
    if all(standing(part) == "open" for part in result.parts):
        return f"This run settles none of the {subject(result)}"
    return f"{'Of' if result.complete else 'So far, of'} {subject(result)}, {counts(result)}"


def _names(parts: Sequence[PartEffect]) -> list[str]:
    """Quoted, since a heading may hold commas of its own."""
    return [f"“{formats.shorten(part.name.strip(), 60)}”" for part in parts]


def saving(result: Result) -> str | None:
    """The size of what is dropped, as far as it is known."""
    sizes = [part.tokens for part in dropped(result) if part.tokens is not None]
    if not sizes:
        return None
    known = [part.tokens for part in result.parts if part.tokens is not None]
    whole = f" of {sum(known):,}" * (len(known) == len(result.parts))
    unknown = len(dropped(result)) - len(sizes)
    return f"about {sum(sizes):,}{whole} tokens" + f", besides {unknown} of unknown size" * bool(unknown)


def answer(result: Result, *, with_open: bool = True) -> list[Note]:
    """The parts by their standing, and what can go."""
    if result.screening and result.screening.inseparable:
        return [Note("No verdict", result.screening.inseparable)]
    found = [
        Note(words.label + _judged_by(result, " ({})"), listed(_names(parts)) + ".")
        for words, parts in _groups(result).items()
        if with_open or words != _STANDINGS["open"]
    ]
    if spared := [part for part in result.parts if remark(part) == _SPARED]:
        found.append(Note("Stays all the same", f"{listed(_names(spared))}. {_SPARED}"))
    if not (going := dropped(result)):
        return [*found, Note("Can go", f"No {result.traits.noun} is shown to be safe to drop.")]
    saves = f"That saves {tokens}" if (tokens := saving(result)) else None
    return [*found, Note("Can go, if confirmed", wording.sentences(listed(_names(going)), saves))]


def primary(part: PartEffect) -> MetricEffect:
    return next(effect for effect in part.metrics.values() if not effect.secondary)


def shown_metrics(result: Result) -> list[Metric]:
    """The primary one, then those that decide with it whether a part is dropped."""
    metric = primary(result.parts[0]).metric
    beside = [COST] if metric.is_absolute else [PASSED, COST]
    measured = {name for part in result.parts for name in part.metrics}
    return [metric, *(other for other in beside if other.name in measured and other.name != metric.name)]


def change(effect: MetricEffect | None) -> tuple[str, str]:
    """The difference and its interval, in the margin's units where it has a figure in those."""
    if effect is None or effect.effect is None:
        return formats.NOT_MEASURED, ""
    metric = effect.metric
    if not metric.is_absolute and effect.relative is not None and effect.relative_ci:
        return formats.relative(metric, effect.relative), formats.relative_range(metric, effect.relative_ci)
    return formats.change(metric, effect.effect), formats.change_range(
        metric, effect.ci
    ) if effect.ci else "no interval"


def tokens(part: PartEffect) -> str:
    return formats.NOT_MEASURED if part.tokens is None else f"{part.tokens:,}"


def fate(part: PartEffect) -> str:
    return "goes" if part.dropped else "stays"


def remark(part: PartEffect) -> str | None:
    """Why it stays, where its figures would suggest otherwise."""
    if part.blind or part.dropped or part.verdict not in ("worse", "equivalent"):
        return part.blind
    return _SPARED


def blind_spots(result: Result) -> list[str]:
    """Why some parts could not have shown a difference: each reason once, after the parts that it is about."""
    about: dict[str, list[PartEffect]] = {}
    for part in result.parts:
        if part.blind:
            about.setdefault(part.blind, []).append(part)
    return [
        f"{f'Every {result.traits.noun}' if parts == result.parts else ', '.join(_names(parts))}: {text}"
        for text, parts in about.items()
    ]


def scope(result: Result) -> str:
    """What the table's figures are."""
    assert result.screening
    noun, metric = result.traits.noun, primary(result.parts[0]).metric
    cases = "this one case" if len(result.cases) == 1 else f"these {len(result.cases):,} cases"
    return (
        f"Each figure is the trials with that {noun} minus those without it, on {cases}, averaged over the other "
        f"{noun}s being on or off. Intervals are at {formats.level(result.screening.ci_level)}, corrected for there "
        f"being {subject(result)}. The verdict is on the {formats.metric_name(metric)}, where {metric.direction} is "
        f"better and the margin is {size(metric, result.margin)}."
    )


def warning(result: Result) -> str:
    twins = (
        f"Two {result.traits.noun}s that say or do the same each look half as useful, and several may each look useless"
    )
    if not dropped(result):
        return f"{twins}."
    unfinished = " Finish this run first: only then is the pruned whole written." * (not result.complete)
    return f"{twins}, so keep no change before a fresh run has confirmed the pruned whole.{unfinished}"


def outcome(result: Result) -> str:
    """For a list's column of decisions, since a screening makes none."""
    return "to be confirmed" if dropped(result) else "none"


def pruning(result: Result) -> str:
    """What would be dropped, short enough for a cell."""
    if not (going := dropped(result)):
        return "none is shown to be safe to drop"
    return f"{listed(_names(going))} can go, if confirmed" + (f" ({tokens})" if (tokens := saving(result)) else "")
