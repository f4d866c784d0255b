"""The blind judge: it sees a task and two unlabelled diffs, in both orders."""

import itertools
import json
import re
import secrets
import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Literal

import msgspec

from conf.schema import AgentSpec
from pipelines.agents import AgentRun, Attempt, make_agent
from pipelines.errors import HarnessError
from pipelines.files import empty_folder, remove
from pipelines.plan import Plan
from pipelines.processes import redacted
from pipelines.sitting import JUDGE, Sitting, Watcher, Work
from pipelines.spec.composition import kinds
from pipelines.store.experiment import Charge
from scorers.trial import DIFF_FILE, Judgement, Trial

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
Pair = tuple[Trial, Trial]  # baseline, candidate
Winner = Literal["baseline", "candidate", "tie"]


class Answer(msgspec.Struct):
    winner: str | None  # "a", "b" or "tie"; None if it could not be read
    reason: str
    cost_usd: float | None = None


def read_answer(reply: str) -> Answer:
    """The last JSON object in the reply that names a winner."""
    for brace in reversed(list(re.finditer(r"\{", reply[-20_000:]))):
        try:
            said = json.JSONDecoder().raw_decode(brace.string, brace.start())[0]
        except (ValueError, RecursionError):
            continue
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
    labels |= {kind for kind, defaults in kinds("agent").items() if defaults.get("bin")}
    labels |= {label for trial in trials for label in (trial.cli, trial.model) if label}
    labels |= {arm.agent.model for arm in plan.arms if arm.agent and arm.agent.model}
    names = sorted((label for label in labels if len(label) >= SHORTEST_LABEL), key=len, reverse=True)
    forms = ["[-_ ]?".join(map(re.escape, re.split(r"[-_ ]", name))) for name in names]
    return re.compile(rf"(?<![a-z0-9])(?:{'|'.join([MODEL_NAME, *forms])})(?![a-z0-9])", re.I)


def open_pairs(plan: Plan, trials: Iterable[Trial], judgements: Iterable[Judgement]) -> list[Pair]:
    """Each candidate trial that is still to be judged, with the baseline's of the same case and round."""
    baseline, scored = plan.arms[0].name, {trial.key: trial for trial in trials if trial.status != "error"}
    judged = {(one.case_id, one.candidate, one.trial) for one in judgements}
    return [
        (scored[case_id, baseline, number], trial)
        for (case_id, arm, number), trial in scored.items()
        if arm != baseline and (case_id, baseline, number) in scored and trial.key not in judged
    ]


class Judge:
    def __init__(self, sitting: Sitting, spec: AgentSpec) -> None:
        self.sitting, self.agent, self.experiment = sitting, make_agent(spec), sitting.experiment
        plan, trials = sitting.bench.plan, self.experiment.trials()
        self.labels = label_pattern(plan, trials)
        self.pairs = open_pairs(plan, trials, self.experiment.judgements())

    def judge_all(self, judge: Callable[[Pair], Judgement | None], watcher: Watcher) -> None:
        waiting, done = self.pairs[::-1], itertools.count(1)

        def next_block(idle: bool) -> list[Work[Judgement]]:
            if not waiting or not self.sitting.admit([JUDGE], idle):
                return []
            return [(JUDGE, partial(judge, waiting.pop()))]

        self.sitting.keep_busy(next_block, lambda _: watcher(next(done), self.sitting.budget.spent))

    def judge(self, pair: Pair) -> Judgement | None:
        """None if the run ended, or the service failed, before both orders were answered."""
        baseline, candidate = diffs = [self.blinded_diff(trial) for trial in pair]
        case_id, arm, number = pair[1].key
        judgement = Judgement(case_id=case_id, candidate=arm, trial=number, winner="tie")
        if baseline == candidate:
            judgement.reasons = ("The diffs are the same, so the judge was not asked.",)
        else:
            task = self.labels.sub("[name]", self.sitting.bench.cases[case_id].prompt or "")
            if not (first := self.ask(task, *diffs)) or not (second := self.ask(task, *diffs[::-1])):
                return None
            costs = [answer.cost_usd for answer in (first, second) if answer.cost_usd is not None]
            judgement.winner, judgement.reasons = winner_of(first, second), (first.reason, second.reason)
            judgement.cost_usd = sum(costs) if costs else None
            self.sitting.budget.learn(JUDGE, judgement.cost_usd)
        self.experiment.journal.append("judgements", judgement)
        return judgement

    def blinded_diff(self, trial: Trial) -> str:
        with (self.experiment.folder / (trial.folder or "") / DIFF_FILE).open(
            encoding="utf-8", errors="replace"
        ) as diff:
            text = diff.read(MAX_DIFF_CHARACTERS).replace("\0", "")
            text += "\n[the rest was cut]" if diff.read(1) else ""
        return self.labels.sub("[name]", text).strip() or "(no change)"

    def ask(self, task: str, first: str, second: str) -> Answer | None:
        # No diff can hold the fence, since it is drawn after they were written.
        prompt = PROMPT.format(fence=secrets.token_hex(8), task=task, first=first, second=second)
        sitting, failures = self.sitting, 0
        while not sitting.bench.supervisor.stopping.is_set():
            run = self.call(prompt)
            sitting.budget.charge(JUDGE, run.cost_usd, typical=False)
            self.experiment.journal.append("charges", Charge(run.cost_usd, "judge"))
            if run.status != "error" and not sitting.bench.supervisor.stopping.is_set():
                answer = read_answer(redacted(run.reply, self.agent.secrets()))
                answer.cost_usd = run.cost_usd
                return answer
            failures += 1
            run.detail = redacted(f"the judge failed: {run.detail}", self.agent.secrets())
            if not sitting.may_retry(JUDGE, failures, run.retry, run):
                break
        return None

    def call(self, prompt: str) -> AgentRun:
        bench = self.sitting.bench
        folder = Path(tempfile.mkdtemp(dir=bench.root))
        workspace, scratch, logs = (empty_folder(folder / name) for name in ("workspace", "scratch", "logs"))
        timeout = self.sitting.spec.timeout
        try:
            attempt = Attempt(prompt, workspace, scratch, logs, bench.supervisor, timeout, unreadable=bench.unreadable)
            return self.agent.ask(attempt, SCHEMA)
        except HarnessError as error:
            return AgentRun(status="error", seconds=0, detail=str(error))
        finally:
            remove(folder)
