"""`EXPERIMENTS.md` and the history as a memory: every experiment is written down, and a rejected idea is recognised."""

import hashlib
import os
from pathlib import Path

from filelock import FileLock

from pipelines.files import encode, write_atomically
from pipelines.plan import Arm, Plan
from pipelines.planning import LEDGER_FILE
from pipelines.store import Store
from pipelines.store.plans import load_plan
from reports.markdown import LEDGER_HEADER, ledger_rows, summary
from scorers.result import Comparison, Result


def ledger_of(plan: Plan) -> Path:
    return Path(plan.spec_file).with_name(LEDGER_FILE)


def record(result: Result, ledger: Path) -> None:
    """A resumed experiment's row is replaced. The rest of the file stays byte for byte."""
    if step_summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(step_summary).open("a", encoding="utf-8", errors="replace") as stream:
            stream.write(summary(result) + "\n")
    if not ledger.is_file():
        return
    with FileLock(Path(result.report).parents[2] / ".lock"):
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


def idea(plan: Plan, arm: Arm) -> str:
    """The same for two arms that try the same thing against the same baseline, whatever they are called."""

    def substance(one: Arm) -> object:
        code = one.call and one.call.checkout
        names = (one.skill, one.instructions, code.patch if code else None)
        call = one.call and (one.call.function, one.call.argv, one.call.fingerprint or (code and code.commit))
        agent = one.agent and (one.agent.kind, one.agent.name, one.agent.model)
        return [plan.inputs[name].sha256 for name in names if name], call, agent

    return hashlib.sha256(encode([plan.spec.lever.kind, substance(plan.arms[0]), substance(arm)])).hexdigest()


def repeats(plan: Plan, arm: Arm, store: Store) -> list[tuple[Result, Comparison]]:
    """The finished experiments that tried this arm's idea, oldest first."""
    found, wanted = [], idea(plan, arm)
    for experiment in store.experiments():
        if experiment.plan_file.exists() and (result := experiment.result()) and result.complete:
            other = load_plan(experiment)
            same = {one.name for one in other.arms[1:] if idea(other, one) == wanted}
            found += [(result, comparison) for comparison in result.comparisons if comparison.candidate in same]
    return found


def rejections(plan: Plan, store: Store) -> list[str]:
    return [
        f"{arm.name} was already rejected, unchanged, in {result.id} ({comparison.verdict}, REVERT)."
        for arm in plan.arms[1:]
        for result, comparison in repeats(plan, arm, store)[-1:]
        if comparison.decision == "REVERT"
    ]
