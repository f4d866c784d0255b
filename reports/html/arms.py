"""The arms side by side: what was set, what really ran, what they did, and how their trials ended."""

from typing import NamedTuple, get_args

from reports import formats
from reports.reuse import reused_trials
from scorers.calls import ToolKind
from scorers.metrics import COST, PASSED, SCORE, SECONDS, VALUE
from scorers.result import ArmSummary, Result

_LONGEST_SETTING = 20_000
_LONGEST_TEST_NAME = 300
_CALL_NAMES = {
    "shell": "Shell commands",
    "read": "File reads",
    "edit": "File edits",
    "search": "Searches",
    "web": "Web calls",
    "skill": "Skill calls",
    "subagent": "Subagent calls",
    "mcp": "MCP calls",
}


class Setting(NamedTuple):
    label: str
    values: list[str]
    remark: str = ""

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


def _totals(arm: ArmSummary, reused: int) -> dict[str, str]:
    repeats = {
        f"At least one of {arm.pass_k} tries passes": formats.estimate(PASSED, arm.pass_at_k),
        f"All {arm.pass_k} tries pass": formats.estimate(PASSED, arm.pass_hat_k),
    }
    return {
        "Trials scored": f"{arm.trials:,}",
        "Of those, reused from an earlier run": f"{reused:,}" if reused else "",
        "Not scored: the service or harness failed": f"{arm.errors:,}" if arm.errors else "",
        "How they ended": _tally(arm.statuses),
        "Outcomes": _tally(arm.outcomes),
        "Pass rate": formats.estimate(PASSED, arm.pass_rate),
        **(repeats if arm.pass_k and arm.pass_k > 1 else {}),
        "Score": formats.estimate(SCORE, arm.score),
        "Cost per trial": formats.money(arm.mean_cost_usd),
        "Cost per pass": formats.estimate(COST, arm.cost_per_pass),
        "Time per pass": formats.estimate(SECONDS, arm.seconds_per_pass),
        "Median value": formats.amount(VALUE, arm.median_value),
        "95th percentile value": formats.amount(VALUE, arm.p95_value),
    }


def totals(result: Result) -> list[Setting]:
    return _rows([_totals(arm, 0 if place else reused_trials(result)) for place, arm in enumerate(result.arms)])


def behaviour(result: Result) -> list[Setting]:
    """The kinds of call that any arm made, and how often each ran the tests."""
    made = {kind for arm in result.arms for kind, mean in (arm.tool_calls or {}).items() if mean}
    kinds = [kind for kind in dict.fromkeys([*get_args(ToolKind), *sorted(made)]) if kind in made]

    def calls(arm: ArmSummary) -> dict[str, str]:
        return {
            _CALL_NAMES.get(kind, f"{kind.capitalize()} calls"): formats.number(arm.tool_calls.get(kind, 0), 2)
            for kind in kinds
            if arm.tool_calls is not None
        }

    tested = [{"Trials in which it ran the tests": formats.estimate(PASSED, arm.ran_tests)} for arm in result.arms]
    return _rows([calls(arm) for arm in result.arms]) + _rows(tested)


def failing_tests(result: Result) -> list[Setting]:
    """A row for each test and fate, the commonest first."""
    by_test: dict[tuple[str, str], dict[str, int]] = {}
    for arm in result.arms:
        for test in arm.failing_tests:
            by_test.setdefault((test.name, test.fate), {})[arm.name] = test.trials
    return [
        Setting(
            formats.shorten(name, _LONGEST_TEST_NAME),
            [
                f"{hit[arm.name]:,} of {arm.trials:,}" if arm.name in hit else formats.NOT_MEASURED
                for arm in result.arms
            ],
            fate,
        )
        for (name, fate), hit in sorted(by_test.items(), key=lambda item: -sum(item[1].values()))
    ]
