"""The arms side by side: what was set, what really ran, and how their trials ended."""

from typing import NamedTuple

from reports import formats
from scorers.metrics import COST, PASSED, SECONDS, VALUE
from scorers.result import ArmSummary, Result

_LONGEST_SETTING = 20_000


class Setting(NamedTuple):
    label: str
    values: list[str]

    @property
    def differs(self) -> bool:
        return len(set(self.values)) > 1


def _rows(by_arm: list[dict[str, str]]) -> list[Setting]:
    """A row for each label that any arm has a value for."""
    labels = dict.fromkeys(label for values in by_arm for label in values)
    rows = (Setting(label, [values.get(label) or formats.NOT_MEASURED for values in by_arm]) for label in labels)
    return [row for row in rows if set(row.values) != {formats.NOT_MEASURED}]


def settings(result: Result) -> list[Setting]:
    """What the lever set and what the trials say ran, with the differences first."""
    by_arm = [
        {label: formats.shorten(value, _LONGEST_SETTING) for label, value in result.settings.get(arm.name, {}).items()}
        | {"CLI that ran": ", ".join(arm.clis), "Model served": ", ".join(arm.models)}
        for arm in result.arms
    ]
    return sorted(_rows(by_arm), key=lambda row: not row.differs)


def _tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{total:,} {kind}" for kind, total in counts.items() if total)


def _totals(arm: ArmSummary) -> dict[str, str]:
    repeats = {
        f"At least one of {arm.pass_k} tries passes": formats.estimate(PASSED, arm.pass_at_k),
        f"All {arm.pass_k} tries pass": formats.estimate(PASSED, arm.pass_hat_k),
    }
    return {
        "Trials scored": f"{arm.trials:,}",
        "Not scored: the service or harness failed": f"{arm.errors:,}" if arm.errors else "",
        "How they ended": _tally(arm.statuses),
        "Outcomes": _tally(arm.outcomes),
        "Pass rate": formats.estimate(PASSED, arm.pass_rate),
        **(repeats if arm.pass_k and arm.pass_k > 1 else {}),
        "Cost per trial": formats.money(arm.mean_cost_usd),
        "Cost per pass": formats.estimate(COST, arm.cost_per_pass),
        "Time per pass": formats.estimate(SECONDS, arm.seconds_per_pass),
        "Median value": formats.amount(VALUE, arm.median_value),
        "95th percentile value": formats.amount(VALUE, arm.p95_value),
    }


def totals(result: Result) -> list[Setting]:
    return _rows([_totals(arm) for arm in result.arms])
