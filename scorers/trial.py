"""One trial as it is stored, and the metrics that it carries. What was not measured is None, never 0."""

from typing import Any, Literal, NamedTuple

from msgspec import Struct

from scorers.metrics import METRICS

Status = Literal["completed", "timeout", "limit", "crashed", "error"]
Outcome = Literal["pass", "wrong", "inconclusive", "fail"]
CheckFault = Literal["overran", "unsound", "setup_broken", "setup_not_repeated"]


class TrialKey(NamedTuple):
    """Names one trial of an experiment."""

    case_id: str
    arm: str
    round: int

    def __str__(self) -> str:
        return f"{self.case_id} · {self.arm} · {self.round}"


class Trial(Struct, kw_only=True, omit_defaults=True):
    case_id: str
    arm: str
    trial: int  # the round that it ran in, from 1
    status: Status  # every status but "error" is scored
    detail: str | None = None  # why the status is not "completed", or the exception that a function raised
    outcome: Outcome | None = None
    passed: bool | None = None  # the tests pass, and every required grader holds
    score: float | None = None  # the weighted share of the graders that hold, the tests counting as one
    triggered: bool | None = None  # the skill fired if and only if the case says that it should
    tests_ok: bool | None = None  # the tests alone
    lint: bool | None = None
    build: bool | None = None
    tests_passed: int | None = None  # None where only the exit status could be read
    tests_total: int | None = None
    tests_failed: tuple[str, ...] = ()  # this and the next two name at most 20
    tests_skipped: tuple[str, ...] = ()
    tests_unrun: tuple[str, ...] = ()
    check_faults: tuple[CheckFault, ...] = ()  # what befell the checks besides their tests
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
    grades: dict[str, float] = {}  # by grader: 1 or 0 for a yes or no, or a number
    reasons: dict[str, str] = {}  # by grader; one that has a reason and no grade broke
    grading_usd: float | None = None  # what its rubrics cost; no part of `cost_usd`
    answer: str | None = None  # what a function or ref arm answered, as text; the start of an agent's
    tool_calls: dict[str, int] | None = None  # by kind; None for an agent that does not show them
    ran_tests: bool | None = None  # the agent did, by those calls
    activated: bool | None = None  # the arm's lever was used, whatever its kind
    skill_loaded: bool | None = None  # the CLI loaded it
    parts_used: tuple[str, ...] | None = None  # in a screening of skills or servers, those that the agent used
    reused_from: str | None = None  # the experiment that ran and paid for it; its round is then 0 or less
    first_input_tokens: int | None = None  # of the first request, which holds nothing that the agent did
    denied: tuple[str, ...] = ()  # tool calls that the set-up refused
    tampered: tuple[str, ...] = ()  # protected files that the agent changed
    cli: str | None = None
    cli_version: str | None = None
    model: str | None = None  # as served
    started_at: str | None = None  # ISO 8601, UTC
    folder: str | None = None  # relative to the experiment's folder

    @property
    def key(self) -> TrialKey:
        return TrialKey(self.case_id, self.arm, self.trial)

    @property
    def was_run(self) -> bool:
        return self.seconds is not None

    def measure(self, metric: str) -> float | None:
        value: float | None = getattr(self, metric) if metric in METRICS else self.grades.get(metric)
        return value


class Judgement(Struct, kw_only=True):
    """The blind judge's answers, in both orders, on one baseline trial and one candidate trial of a case."""

    case_id: str
    candidate: str
    trial: int
    winner: Literal["baseline", "candidate", "tie"] | None  # None: an answer was unreadable, or it was not asked
    asked: bool = True  # it is not, where the two submissions are the same
    reasons: tuple[str, ...] = ()  # with the baseline shown first (as A), then with the candidate first
    cost_usd: float | None = None


def columns(trials: list[Trial]) -> dict[str, list[Any]]:
    """The trials by column, as `pandas.DataFrame` takes them."""
    fields = {name: [getattr(trial, name) for trial in trials] for name in Trial.__struct_fields__}
    graded = dict.fromkeys(name for grades in fields.pop("grades") for name in grades)
    return fields | {name: [trial.measure(name) for trial in trials] for name in graded}
