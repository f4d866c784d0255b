"""One trial as it is stored, and the metrics that it carries. What was not measured is None, never 0."""

from typing import Any, Literal, get_args

from msgspec import Struct

Status = Literal["completed", "timeout", "limit", "crashed", "error"]
Outcome = Literal["pass", "wrong", "inconclusive", "fail"]
Metric = Literal[
    "passed", "lint", "build", "diff_lines", "cost_usd", "input_tokens", "output_tokens", "turns", "seconds", "value"
]
METRICS: tuple[Metric, ...] = get_args(Metric)
RATES: tuple[Metric, ...] = ("passed", "lint", "build")

# What a trial's folder may hold.
DIFF_FILE = "diff.patch"
TRANSCRIPT_FILE = "transcript.txt"
STDOUT_FILE = "stdout.log"
STDERR_FILE = "stderr.log"
CHECK_LOGS = {"passed": "test.log", "lint": "lint.log", "build": "build.log"}


class Trial(Struct, kw_only=True, omit_defaults=True):
    case_id: str
    arm: str
    trial: int  # the round that it ran in, from 1
    status: Status  # every status but "error" is scored
    detail: str | None = None  # why the status is not "completed", or the exception that a function raised
    outcome: Outcome | None = None
    passed: bool | None = None
    lint: bool | None = None
    build: bool | None = None
    diff_lines: int | None = None
    cost_usd: float | None = None
    cost_estimated: bool = False  # priced from tokens, not reported by the CLI
    input_tokens: int | None = None  # cache reads and writes included
    cached_tokens: int | None = None
    output_tokens: int | None = None  # reasoning included
    reasoning_tokens: int | None = None
    turns: int | None = None
    seconds: float | None = None
    value: float | None = None
    answer: str | None = None  # what a function or ref arm answered, as text
    activated: bool | None = None  # the agent used the arm's skill
    skill_loaded: bool | None = None  # the CLI offered the arm's skill to the model
    denied: tuple[str, ...] = ()  # tool calls that the set-up refused
    tampered: tuple[str, ...] = ()  # protected files that the agent changed
    cli: str | None = None
    cli_version: str | None = None
    model: str | None = None  # as served
    started_at: str | None = None  # ISO 8601, UTC
    folder: str | None = None  # relative to the experiment's folder

    @property
    def key(self) -> tuple[str, str, int]:
        return self.case_id, self.arm, self.trial


class Judgement(Struct, kw_only=True):
    """The blind judge's answers, in both orders, on one baseline trial and one candidate trial of a case."""

    case_id: str
    candidate: str
    trial: int
    winner: Literal["baseline", "candidate", "tie"] | None  # None: an answer was unreadable
    reasons: tuple[str, ...] = ()  # with the baseline shown first (as A), then with the candidate first
    cost_usd: float | None = None


def columns(trials: list[Trial]) -> dict[str, list[Any]]:
    """The trials by column, as `pandas.DataFrame` takes them."""
    return {name: [getattr(trial, name) for trial in trials] for name in Trial.__struct_fields__}
