"""`EXPERIMENTS.md` and the history as a memory: every experiment is written down, and a rejected idea is recognised."""

import os
from collections import defaultdict
from pathlib import Path

from pipelines.plan import Arm, Plan
from pipelines.spec.loading import LEDGER_FILE
from pipelines.store import Store
from pipelines.system.files import write_atomically
from reports.markdown import LEDGER_HEADER, ledger_rows, summary
from scorers.result import Comparison, Result

Idea = tuple[str, str, str]  # the lever, and the fingerprints of the baseline and the candidate


def ledger_of(plan: Plan) -> Path:
    return Path(plan.spec_file).with_name(LEDGER_FILE)


def record(result: Result, ledger: Path, store: Store) -> None:
    """A resumed experiment's row is replaced. The rest of the file stays byte for byte."""
    if step_summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(step_summary).open("a", encoding="utf-8", errors="replace") as stream:
            stream.write(summary(result) + "\n")
    if not ledger.is_file():
        return
    with store.locked():
        text = ledger.read_bytes()
        newline = b"\r\n" if b"\r\n" in text else b"\n"
        lines = [line for line in text.splitlines() if not (line.startswith(b"|") and result.id.encode() in line)]
        header = [line for line in LEDGER_HEADER.encode().splitlines() if line.startswith(b"|")]
        if (start := next((n for n, line in enumerate(lines) if cells(line) == cells(header[0])), None)) is None:
            start, lines = len(lines) + 1, [*lines, b"", *header]
        end = next((n for n in range(start + 1, len(lines)) if not lines[n].startswith(b"|")), len(lines))
        lines[end:end] = ledger_rows(result).encode(errors="replace").splitlines()
        write_atomically(ledger.resolve(), newline.join([*lines, b""]))


def cells(line: bytes) -> list[bytes]:
    """Whatever way an editor has padded the table."""
    return [cell.strip().lower() for cell in line.split(b"|")[1:]]


def idea(plan: Plan, arm: Arm) -> Idea:
    """The same for two arms that try the same thing against the same baseline, whatever they are called."""
    return plan.spec.lever.kind, plan.arms[0].fingerprint(plan.inputs), arm.fingerprint(plan.inputs)


def tried(store: Store) -> defaultdict[Idea, list[tuple[Result, Comparison]]]:
    """The finished experiments by their ideas, oldest first. A regrade is no further run."""
    found = defaultdict(list)
    for experiment in store.experiments():
        if (
            not experiment.regraded_from
            and (result := experiment.result())
            and result.complete
            and result.comparisons
            and (plan := experiment.plan())
        ):
            for arm, comparison in zip(plan.arms[1:], result.comparisons, strict=True):
                found[idea(plan, arm)].append((result, comparison))
    return found


def rejections(plan: Plan, store: Store) -> list[str]:
    earlier = tried(store)
    return [
        f"{arm.name} was already rejected, unchanged, in {result.id} ({comparison.verdict}, REVERT)."
        for arm in plan.arms[1:]
        for result, comparison in earlier[idea(plan, arm)][-1:]
        if comparison.decision == "REVERT"
    ]
