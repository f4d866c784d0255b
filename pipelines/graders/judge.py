"""The blind judge: it sees a task and two unlabelled diffs, in both orders."""

import re
import secrets
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import msgspec

from pipelines.agents.asking import objects_in
from pipelines.plan import Plan
from pipelines.spec.composition import cli_kinds
from scorers.trial import Judgement, Trial, TrialKey

PROMPT = Path(__file__).with_name("judge_prompt.txt").read_text(encoding="utf-8")
MAX_DIFF_CHARACTERS = 50_000
SHORTEST_LABEL = 3  # a shorter one would blank ordinary code
MAKERS = ("anthropic", "openai", "chatgpt", "sonnet", "opus", "haiku")
MODEL_NAME = r"(?:claude|gpt|gemini)-[\w.-]*\w"
SCHEMA = {
    "type": "object",
    "properties": {"reason": {"type": "string"}, "winner": {"type": "string", "enum": ["A", "B", "tie"]}},
    "required": ["reason", "winner"],
    "additionalProperties": False,
}
TrialPair = tuple[Trial, Trial]  # baseline, candidate
Winner = Literal["baseline", "candidate", "tie"]


class Answer(msgspec.Struct):
    winner: str | None  # "a", "b" or "tie"; None if it could not be read
    reason: str
    cost_usd: float | None = None


def read_answer(reply: str) -> Answer:
    """The last JSON object in the reply that names a winner."""
    for said in objects_in(reply):
        if (winner := str(said.get("winner")).strip().lower()) in ("a", "b", "tie"):
            return Answer(winner, str(said.get("reason") or "")[:2000])
    return Answer(None, f"The answer could not be read: {reply[:200]}")


def winner_of(baseline_first: Answer, candidate_first: Answer) -> Winner | None:
    if baseline_first.winner is None or candidate_first.winner is None:
        return None
    agreed: dict[tuple[str, str], Winner] = {("a", "b"): "baseline", ("b", "a"): "candidate"}
    return agreed.get((baseline_first.winner, candidate_first.winner), "tie")


def label_pattern(plan: Plan, trials: Iterable[Trial]) -> re.Pattern[str]:
    """Whatever could tell the judge who wrote a diff. A name's words may be joined in any way."""
    labels = {*MAKERS, *plan.withheld.skills, *(arm.name for arm in plan.arms)}
    labels |= set(cli_kinds())
    labels |= {label for trial in trials for label in (trial.cli, trial.model) if label}
    labels |= {arm.agent.model for arm in plan.arms if arm.agent and arm.agent.model}
    names = sorted((label for label in labels if len(label) >= SHORTEST_LABEL), key=len, reverse=True)
    forms = ["[-_ ]?".join(map(re.escape, re.split(r"[-_ ]", name))) for name in names]
    return re.compile(rf"(?<![a-z0-9])(?:{'|'.join([MODEL_NAME, *forms])})(?![a-z0-9])", re.I)


def open_pairs(plan: Plan, trials: Iterable[Trial], judgements: Iterable[Judgement]) -> list[TrialPair]:
    """Each candidate trial that is still to be judged, with the baseline's of the same case and round."""
    baseline, scored = plan.arms[0].name, {trial.key: trial for trial in trials if trial.status != "error"}
    judged = {(one.case_id, one.candidate, one.trial) for one in judgements}
    return [
        (scored[TrialKey(case_id, baseline, number)], trial)
        for (case_id, arm, number), trial in scored.items()
        if arm != baseline and (case_id, baseline, number) in scored and trial.key not in judged
    ]


def blinded(diff_file: Path, labels: re.Pattern[str]) -> str:
    with diff_file.open(encoding="utf-8", errors="replace") as diff:
        text = diff.read(MAX_DIFF_CHARACTERS).replace("\0", "")
        text += "\n[the rest was cut]" if diff.read(1) else ""
    return labels.sub("[name]", text).strip() or "(no change)"


def question(task: str, first: str, second: str) -> str:
    # No diff can hold the fence, since it is drawn after they were written.
    return PROMPT.format(fence=secrets.token_hex(8), task=task, first=first, second=second)
