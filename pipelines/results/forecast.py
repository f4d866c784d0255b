"""What a plan is likely to cost and how long it will take: from like trials in the history, else from assumptions."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from conf.schema import AgentSpec
from pipelines.agents import make_agent
from pipelines.plan import Arm, Plan
from pipelines.plan.lever import lever_class
from pipelines.spec.composition import kinds
from pipelines.store import Store
from reports.formats import duration, money
from scorers.wording import counted

Row = dict[str, Any]

# (dollars, seconds) for each trial, where the history has nothing like it.
ASSUMED_AGENT, ASSUMED_INSTANT = (0.5, 180.0), (0.0, 0.5)
ASSUMED_JUDGE_USD = 0.1  # for both orders of one pair
ASSUMED_RUBRIC_USD = 0.05  # for all of one trial's criteria
FEWEST_LIKE_TRIALS = 3
RECENT = """
    SELECT t.*, e.name, e.lever, e.spec ->> '$.agent.model' AS asked_model
    FROM trials t JOIN experiments e USING (experiment_id)
    WHERE t.status != 'error' AND e.regraded_from IS NULL ORDER BY e.started_at DESC LIMIT 5000
"""
JUDGE_PRICE = """
    SELECT avg(j.cost_usd) AS usd FROM judgements j JOIN experiments e USING (experiment_id)
    WHERE (e.spec ->> '$.judge.kind') = ? AND (e.spec ->> '$.judge.model') IS NOT DISTINCT FROM ?
"""
RUBRIC_PRICE = """
    SELECT avg(t.grading_usd) AS usd FROM trials t JOIN experiments e USING (experiment_id)
    WHERE (e.spec ->> '$.grader.kind') = ? AND (e.spec ->> '$.grader.model') IS NOT DISTINCT FROM ?
"""


@dataclass(frozen=True)
class Price:
    """What one trial takes of money or time."""

    each: float
    seen: int  # the trials behind it; 0 where it is assumed


@dataclass(frozen=True)
class Forecast:
    plan: Plan
    like: list[list[Row]]  # earlier trials, by arm
    usd: list[Price]  # by arm
    seconds: list[Price]
    judge_usd: float  # for each pair
    rubric_usd: float  # for each trial, averaged over the cases

    @property
    def trials(self) -> int:
        return len(self.plan.arms) * len(self.plan.cases) * self.plan.spec.k

    def cost(self, trials: float) -> float:
        pairs = trials * (1 - 1 / len(self.plan.arms))
        return trials * (fmean(price.each for price in self.usd) + self.rubric_usd) + pairs * self.judge_usd

    def time(self, trials: float) -> float:
        return math.ceil(trials / self.plan.spec.workers) * fmean(price.each for price in self.seconds)

    def lines(self) -> list[str]:
        plan, spec = self.plan, self.plan.spec
        early = spec.stop == "early"
        about = "up to about" if early else "about"
        shape = f"{counted(len(plan.cases), 'case')} × {len(plan.arms)} arms × k={spec.k}"
        judge = f", and {money(self.judge_usd)} for each judged pair" if spec.judge else ""
        judge += f", and {money(self.rubric_usd)} a trial for rubrics" if spec.grader else ""
        lines = [
            f"Arms: {plan.arms[0].name} (the baseline) against {', '.join(arm.name for arm in plan.arms[1:])}",
            f"Trials: {'at most ' if early else ''}{self.trials:,} ({shape})",
            f"Cost: {about} {money(self.cost(self.trials))}{'' if plan.pays else ' of simulated spend'}, "
            f"at {money(fmean(price.each for price in self.usd))} a trial ({basis(self.usd)}){judge}",
            f"Time: {about} {duration(self.time(self.trials))} on {counted(spec.workers, 'worker')}, "
            f"at {duration(fmean(price.each for price in self.seconds))} a trial ({basis(self.seconds)}), "
            "plus set-up and checks",
        ]
        if not plan.duties:
            lines[2] = "Cost: none, as no agent runs"
        if spec.budget_usd and spec.budget_usd < self.cost(self.trials):
            lines.append(f"Budget: {money(spec.budget_usd)} may run out first, which would leave the run incomplete")
        return lines


def forecast(plan: Plan, store: Store) -> Forecast:
    history = store.query(RECENT)
    like = [like_trials(plan, arm, history) for arm in plan.arms]
    paid = [arm.agent is not None and not make_agent(arm.agent).simulated for arm in plan.arms]
    assumed = [ASSUMED_AGENT if pays else ASSUMED_INSTANT for pays in paid]
    arms = list(zip(like, assumed, strict=True))
    return Forecast(
        plan,
        like,
        usd=[price(rows, "cost_usd", usd) for rows, (usd, _) in arms],
        seconds=[price(rows, "seconds", min(seconds, plan.spec.timeout)) for rows, (_, seconds) in arms],
        judge_usd=judge_price(plan, store),
        rubric_usd=rubric_price(plan, store) * fmean(case.has_rubrics for case in plan.agent_cases)
        if plan.spec.grader
        else 0,
    )


def like_trials(plan: Plan, arm: Arm, history: Sequence[Row]) -> list[Row]:
    """Those of the same CLI and model, narrowed to the same cases and then the same arm while enough remain."""
    if agent := arm.agent:
        cli = make_agent(agent).cli
        one_agent = {kind for kind, keys in kinds("lever").items() if not lever_class(keys["_target_"]).traits.sets}

        def same_model(row: Row) -> bool:
            asked_alike = row["lever"] in one_agent and row["asked_model"] == agent.model
            return asked_alike or bool(agent.model and agent.model in (row["model"] or ""))

        rows = [row for row in history if row["cli"] == cli and same_model(row)]
    else:
        rows = [row for row in history if (row["name"], row["lever"]) == (plan.name, plan.spec.lever.kind)]
    for column, wanted in (("case_id", {case.id for case in plan.cases}), ("arm", {arm.name})):
        narrower = [row for row in rows if row[column] in wanted]
        rows = narrower if len(narrower) >= FEWEST_LIKE_TRIALS else rows
    return rows


def by_case(rows: Sequence[Row], metric: str) -> dict[str, list[float]]:
    values = defaultdict(list)
    for row in rows:
        if row[metric] is not None:
            values[row["case_id"]].append(float(row[metric]))
    return values


def price(rows: Sequence[Row], metric: str, assumed: float) -> Price:
    cases = by_case(rows, metric).values()
    return Price(fmean(map(fmean, cases)) if cases else assumed, sum(map(len, cases)))


def judge_price(plan: Plan, store: Store) -> float:
    return asking_price(plan.spec.judge, store, JUDGE_PRICE, ASSUMED_JUDGE_USD)


def rubric_price(plan: Plan, store: Store) -> float:
    return asking_price(plan.spec.grader, store, RUBRIC_PRICE, ASSUMED_RUBRIC_USD)


def asking_price(agent: AgentSpec | None, store: Store, query: str, assumed: float) -> float:
    if not agent:
        return 0.0
    known = [row["usd"] for row in store.query(query, [agent.kind, agent.model]) if row["usd"] is not None]
    return float(known[0]) if known else 0.0 if make_agent(agent).simulated else assumed


def basis(prices: Sequence[Price]) -> str:
    if not any(price.seen for price in prices):
        return "assumed: the history has no like trials"
    return "from like trials in the history" + (
        "" if all(price.seen for price in prices) else "; assumed for some arms"
    )
