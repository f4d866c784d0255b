"""One trial in words: how it turned out, and what else its record says."""

from reports import formats
from scorers.metrics import METRICS, TRIGGERED, Metric
from scorers.trial import Trial
from scorers.wording import CHECK_FAULTS


def no_and_yes(metric: Metric) -> tuple[str, str]:
    """The words for one trial's value of a rate."""
    if metric.name == TRIGGERED.name:
        return "wrong", "right"
    return ("fail", "pass") if metric.name in METRICS else ("did not hold", "held")


def shown(metric: Metric, value: float | None) -> str | None:
    if value is None:
        return None
    return no_and_yes(metric)[bool(value)] if metric.is_rate else formats.amount(metric, value)


def mark(trial: Trial, primary: str) -> str:
    """A key of MARK_NAMES in records.js. It follows the primary metric where that is a grader or the trigger."""
    if trial.status == "error":
        return "error"
    if primary in trial.grades:
        return "held" if trial.grades[primary] else "unheld"
    if primary in trial.reasons:
        return "broke"
    if trial.triggered is not None and (primary == TRIGGERED.name or (trial.passed is None and not trial.reasons)):
        return "triggered" if trial.triggered else "mistriggered"
    if trial.outcome:
        return trial.outcome
    if trial.passed is None:
        return "broke" if trial.reasons.keys() - trial.grades.keys() else "scored"
    return "pass" if trial.passed else "fail"


def _tests(trial: Trial) -> str | None:
    if trial.tests_total is not None:
        return f"{trial.tests_passed:,} of {trial.tests_total:,} passed"
    return None if trial.tests_ok is None else "passed" if trial.tests_ok else "failed"


def _tool_calls(trial: Trial) -> str | None:
    if trial.tool_calls is None:
        return None
    calls = ", ".join(f"{total:,} {kind}" for kind, total in trial.tool_calls.items() if total) or "none"
    if trial.ran_tests is None:
        return calls
    return f"{calls}; it {'ran' if trial.ran_tests else 'did not run'} the tests"


def texts(trial: Trial, *, with_answer: bool, with_lever: bool) -> dict[str, str]:
    """By label. A function's answer is short and belongs here; an agent's has a view of its own."""
    used = None if trial.activated is None else "was used" if trial.activated else "was not used"
    used = used if with_lever else None
    found = {
        "Answer": None if not with_answer else "(empty)" if trial.answer == "" else trial.answer,
        "Detail": trial.detail,
        "Tests": _tests(trial),
        "Failed": "\n".join(trial.tests_failed),
        "Skipped": "\n".join(trial.tests_skipped),
        "Never ran": "\n".join(trial.tests_unrun),
        "Checks": " ".join(f"This trial {CHECK_FAULTS[fault]}." for fault in trial.check_faults),
        "Lever": "was not loaded by the CLI" if trial.skill_loaded is False else used,
        "Changed protected files": ", ".join(trial.tampered),
        "Tool calls": _tool_calls(trial),
        "Tool calls denied": ", ".join(trial.denied),
        "Ran on": " ".join(filter(None, [trial.cli, trial.cli_version, trial.model and f"({trial.model})"])),
    }
    return {label: text for label, text in found.items() if text}
