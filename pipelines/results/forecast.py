"""What a plan is likely to cost and how long it will take: from like trials in the history, else from assumptions."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from conf.schema import AgentSpec
from pipelines.agents import make_agent
from pipelines.plan import Plan
from pipelines.results.likeness import Like, Row, like_trials
from pipelines.results.usual_price import usual_price
from pipelines.store import Store
from reports.formats import duration, one_line
from scorers.design import MAX_TRIALS
from scorers.wording import counted, money

# (dollars, seconds) for each trial, where the history has nothing like it and the model has no list price.
ASSUMED_AGENT, ASSUMED_INSTANT = (0.5, 180.0), (0.0, 0.5)
ASSUMED_JUDGE_USD = 0.1  # for both orders of one pair
ASSUMED_RUBRIC_USD = 0.05  # for all of one trial's criteria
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
    like: list[Like]  # by arm
    usd: list[Price]  # by arm
    seconds: list[Price]
    judge_usd: float  # for each pair
    rubric_usd: float  # for each trial, averaged over the cases

    @cached_property
    def trials(self) -> int:
        return self.plan.trials

    def cost(self, trials: float) -> float:
        pairs = trials * (1 - 1 / len(self.plan.arms))
        return trials * (fmean(price.each for price in self.usd) + self.rubric_usd) + pairs * self.judge_usd

    def time(self, trials: float) -> float:
        return math.ceil(trials / self.plan.spec.workers) * fmean(price.each for price in self.seconds)

    def affordable_k(self, usd: float) -> int:
        """The largest that the sum covers even if the run goes on to its end."""
        each_round = self.cost(self.trials / self.plan.spec.k)
        most = MAX_TRIALS // (len(self.plan.arms) * len(self.plan.cases))
        return min(math.floor(usd / each_round + 1e-9), most) if each_round else most

    def price_list(self) -> str:
        prices = [money(price.each) for price in self.usd]
        if len(set(prices)) == 1:
            return f"{prices[0]} a trial"
        if self.plan.parts:
            return f"{money(fmean(price.each for price in self.usd))} a trial"
        return " and ".join(f"{usd} a trial for {arm.name}" for usd, arm in zip(prices, self.plan.arms, strict=True))

    def lines(self) -> list[str]:
        plan, spec = self.plan, self.plan.spec
        early = spec.stop == "early"
        about = "up to about" if early else "about"
        arms = "each part on and off" if plan.parts else f"{len(plan.arms)} arms"
        shape = f"{counted(len(plan.cases), 'case')} × {arms} × k={spec.k}"
        shape += ", less those that are reused" if plan.reused and plan.reused.trials else ""
        judge = f", and {money(self.judge_usd)} for each judged pair" if spec.judge else ""
        judge += f", and {money(self.rubric_usd)} a trial for rubrics" if spec.grader else ""
        lines = [
            f"Arms: {plan.arms[0].name} (the baseline) against {', '.join(arm.name for arm in plan.arms[1:])}",
            f"Trials: {'at most ' if early else ''}{self.trials:,} ({shape})",
            f"Cost: {about} {money(self.cost(self.trials))}{'' if plan.pays else ' of simulated spend'}, "
            f"at {self.price_list()} ({basis(self.usd)}){judge}",
            f"Time: {about} {duration(self.time(self.trials))} on {counted(spec.workers, 'worker')}, "
            f"at {duration(fmean(price.each for price in self.seconds))} a trial ({basis(self.seconds)}), "
            "plus set-up and checks",
        ]
        if plan.parts:
            names = ", ".join(f"“{one_line(name)}”" for name in plan.parts.names)
            lines[0] = f"Parts: {counted(len(plan.parts.each), plan.traits.noun)} of {plan.parts.source}: {names}"
        if not plan.duties:
            lines[2] = "Cost: none, as no agent runs"
        if spec.budget_usd and spec.budget_usd < self.cost(self.trials):
            lines.append(f"Budget: {money(spec.budget_usd)} may run out first, which would leave the run incomplete")
        return lines


def forecast(plan: Plan, store: Store) -> Forecast:
    like = like_trials(plan, store)
    arms = [(earlier.nearest, assumed_for(arm.agent)) for earlier, arm in zip(like, plan.arms, strict=True)]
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


def assumed_for(agent: AgentSpec | None) -> tuple[float, float]:
    if agent is None or make_agent(agent).simulated:
        return ASSUMED_INSTANT
    listed = usual_price(agent.model)
    return ASSUMED_AGENT if listed is None else (listed, ASSUMED_AGENT[1])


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
    return "from the nearest trials in the history" + (
        "" if all(price.seen for price in prices) else "; assumed for some arms"
    )
