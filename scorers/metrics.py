"""What can be measured of a trial. Statistics and reports know a metric only by these fields."""

from typing import Literal

from msgspec import Struct


class Metric(Struct, frozen=True, omit_defaults=True):
    """For each trial, a rate is yes or no, a share is 0 to 1, a count is whole, and only a number may be negative."""

    name: str
    kind: Literal["rate", "share", "count", "amount", "number"]
    direction: Literal["lower", "higher"]  # which way is better
    label: str  # in a sentence
    title: str  # in a table
    unit: Literal["usd", "seconds"] | None = None
    trial_title: str | None = None  # for one trial's value, where `title` would mislead
    verb: str | None = None  # for a rate: "the candidate VERB 80% of trials"
    check: str | None = None  # the task's key for the command that measures it
    guards: bool = False  # when it is clearly worse, the candidate is not kept

    @property
    def is_rate(self) -> bool:
        return self.kind == "rate"

    @property
    def is_absolute(self) -> bool:
        """Its margin and effects are in points. Those of any other metric are relative to the baseline."""
        return self.kind in ("rate", "share")

    @property
    def is_spend(self) -> bool:
        """It is lowest for an arm that gives up at once."""
        return self.kind in ("count", "amount")

    @property
    def lower_is_better(self) -> bool:
        return self.direction == "lower"

    @property
    def sign(self) -> int:
        """An effect times this is a gain."""
        return -1 if self.lower_is_better else 1


PASSED = Metric(
    "passed", "rate", "higher", "pass rate", "Pass rate", trial_title="Outcome", verb="passed", check="test"
)
LINT = Metric(
    "lint",
    "rate",
    "higher",
    "lint pass rate",
    "Lint passes",
    trial_title="Lint",
    verb="passed lint in",
    check="lint",
    guards=True,
)
BUILD = Metric(
    "build",
    "rate",
    "higher",
    "build pass rate",
    "Build passes",
    trial_title="Build",
    verb="built in",
    check="build",
    guards=True,
)
SCORE = Metric("score", "share", "higher", "score", "Score")
TRIGGERED = Metric(
    "triggered",
    "rate",
    "higher",
    "trigger accuracy",
    "Triggers rightly",
    trial_title="Trigger",
    verb="triggered rightly in",
)
JUDGE = Metric("judge", "share", "higher", "win rate with the judge", "Judge's win rate")  # of pairs, not of trials
COST = Metric("cost_usd", "amount", "lower", "cost", "Cost", unit="usd")
SECONDS = Metric("seconds", "amount", "lower", "time", "Time", unit="seconds")
VALUE = Metric("value", "number", "higher", "value", "Value")  # `Design.direction` may turn it round

METRICS = {
    metric.name: metric
    for metric in (
        PASSED,
        LINT,
        BUILD,
        SCORE,
        TRIGGERED,
        Metric("diff_lines", "count", "lower", "diff size", "Diff lines"),
        COST,
        Metric("input_tokens", "count", "lower", "input token count", "Input tokens", trial_title="Tokens in"),
        Metric("output_tokens", "count", "lower", "output token count", "Output tokens", trial_title="Tokens out"),
        Metric("turns", "count", "lower", "number of turns", "Turns"),
        SECONDS,
        VALUE,
    )
}
CHECKED = tuple(metric for metric in METRICS.values() if metric.check)
