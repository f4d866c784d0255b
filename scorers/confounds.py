"""What else differed besides the lever, judged from what really ran. An unknown value is not a difference."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from scorers.result import Result
from scorers.wording import listed

if TYPE_CHECKING:
    from scorers.tally import Tally

FACTORS = {"cli": "CLI", "cli_version": "CLI version", "model": "model"}
BUNDLED = "A CLI brings its own prompts, tools and defaults, so no one of them can be given the credit."


def changes_within(tally: "Tally", arm: int) -> list[str]:
    seen = {label: tally.labels(column, tally.rows(arm)) for column, label in FACTORS.items()}
    return [
        f"The {label} changed during the experiment in {tally.design.arms[arm]}: {listed(values)}."
        for label, values in seen.items()
        if len(values) > 1
    ]


def within(tally: "Tally", candidate: int) -> list[str]:
    """The confounds of one candidate's comparison with the baseline."""
    design, traits = tally.design, tally.design.traits
    found = [*changes_within(tally, 0), *changes_within(tally, candidate)]
    names = design.baseline, design.arms[candidate]
    seen = {column: [tally.labels(column, tally.rows(arm)) for arm in (0, candidate)] for column in FACTORS}
    differing = {
        column: f"{FACTORS[column]} ({listed(base)} against {listed(other)})"
        for column, (base, other) in seen.items()
        if base and other and base != other
    }
    arms = f"{names[0]} and {names[1]}"
    meant = design.differences.get(
        names[1], [traits.sets or design.lever] if design.lever and not traits.imported else []
    )
    if "cli" in (*differing, *meant):
        bundle = [differing.get("cli", "CLI"), *([differing["model"]] if "model" in differing else [])]
        return [*found, f"{arms} differ in {' and '.join(bundle)}. {BUNDLED}"]
    factors = list(differing.values())
    if traits.identical and factors:
        return [*found, f"{arms} should be identical, but differ in {' and '.join(factors)}."]
    factors[:0] = [FACTORS.get(factor, factor) for factor in meant if factor not in differing]
    if len(factors) > 1:
        found.append(f"{arms} differ in more than one thing: {' and '.join(factors)}.")
    return found


def across(jobs: Sequence[Result]) -> list[str]:
    """Why one job of a sweep or of the history cannot be compared with another. Each job's own verdict stands."""
    factors = [_factors(job) for job in jobs]
    found = []
    if clis := _differing(job["CLI"] for job in factors):
        found.append(f"These experiments ran on different CLIs ({listed(clis)}). {BUNDLED}")
    varied = [name for name in (factors[0] if factors else {}) if _differing(job[name] for job in factors)]
    if len(varied) > 1:
        found.append(
            f"These experiments differ in more than one thing: {', '.join(varied)}. "
            "A difference between two of them may come from any of these."
        )
    return found


def _factors(job: Result) -> Mapping[str, frozenset[str]]:
    settings = (f"{label}={value}" for setting in job.settings.values() for label, value in setting.items())
    # A model or a CLI that the lever sets is counted once, under its own name.
    lever = [] if job.traits.imported else [job.lever, *([] if job.traits.sets else settings)]
    return {
        "CLI": frozenset(cli for arm in job.arms for cli in arm.clis),
        "model": frozenset(model for arm in job.arms for model in arm.models),
        "lever": frozenset(lever),
        "cases": frozenset(case.id for case in job.cases),
    }


def _differing(values: Iterable[frozenset[str]]) -> list[str]:
    known = {value for value in values if value}
    return sorted(frozenset().union(*known)) if len(known) > 1 else []
