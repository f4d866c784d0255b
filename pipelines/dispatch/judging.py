"""Puts each pair of trials to the judge, within the budget, and records its answers."""

import itertools
from collections.abc import Callable
from functools import partial

from conf.schema import AgentSpec
from pipelines.agents import make_agent
from pipelines.agents.asking import ask, spare_attempt
from pipelines.dispatch.dispatcher import JUDGE, Dispatcher, Watcher, Work
from pipelines.graders.judge import (
    SCHEMA,
    Answer,
    TrialPair,
    blinded,
    label_pattern,
    open_pairs,
    question,
    read_answer,
    winner_of,
)
from pipelines.store.experiment import Charge
from scorers.layout import DIFF_FILE
from scorers.trial import Judgement


class Judging:
    def __init__(self, dispatcher: Dispatcher, spec: AgentSpec) -> None:
        self.dispatcher, self.agent, self.experiment = dispatcher, make_agent(spec), dispatcher.experiment
        plan, trials = dispatcher.harness.plan, self.experiment.trials()
        self.labels = label_pattern(plan, trials)
        self.pairs = open_pairs(plan, trials, self.experiment.judgements())
        self.prompts = {case.id: case.prompt for case in plan.agent_cases}

    def judge_all(self, judge: Callable[[TrialPair], Judgement | None], watcher: Watcher) -> None:
        waiting, done = self.pairs[::-1], itertools.count(1)

        def next_block(idle: bool) -> list[Work[Judgement]]:
            if not waiting or not self.dispatcher.admit([JUDGE], idle):
                return []
            return [(JUDGE, partial(judge, waiting.pop()))]

        self.dispatcher.keep_busy(next_block, lambda _: watcher(next(done), self.dispatcher.budget.spent))

    def judge(self, pair: TrialPair) -> Judgement | None:
        """None if the run ended, or the service failed, before both orders were answered."""
        folders = self.experiment.trial_folders
        baseline, candidate = (blinded(folders.of(trial.key) / DIFF_FILE, self.labels) for trial in pair)
        case_id, arm, number = pair[1].key
        judgement = Judgement(case_id=case_id, candidate=arm, trial=number, winner="tie")
        if baseline == candidate:
            judgement.reasons = ("The diffs are the same, so the judge was not asked.",)
        else:
            task = self.labels.sub("[name]", self.prompts[case_id])
            first = self.answer(question(task, baseline, candidate))
            if not first or not (second := self.answer(question(task, candidate, baseline))):
                return None
            costs = [answer.cost_usd for answer in (first, second) if answer.cost_usd is not None]
            judgement.winner, judgement.reasons = winner_of(first, second), (first.reason, second.reason)
            judgement.cost_usd = sum(costs) if costs else None
            self.dispatcher.budget.learn(JUDGE, judgement.cost_usd)
        self.experiment.journal.append("judgements", judgement)
        return judgement

    def answer(self, prompt: str) -> Answer | None:
        dispatcher, harness, failures = self.dispatcher, self.dispatcher.harness, 0
        while not harness.supervisor.stopping.is_set():
            with spare_attempt(prompt, harness.supervisor, dispatcher.spec.timeout, harness.unreadable) as attempt:
                run = ask(self.agent, attempt, SCHEMA)
            dispatcher.budget.charge(JUDGE, run.cost_usd, typical=False)
            self.experiment.journal.append("charges", Charge(run.cost_usd, "judge"))
            if run.status != "error" and not harness.supervisor.stopping.is_set():
                answer = read_answer(run.reply)
                answer.cost_usd = run.cost_usd
                return answer
            failures += 1
            run.detail = f"the judge failed: {run.detail}"
            if not dispatcher.may_retry(JUDGE, failures, run.retry, run):
                break
        return None
