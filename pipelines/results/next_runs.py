"""The commands that repeat, finish or settle a run: from any folder, with a price, and with a budget that covers it."""

import math
import os
import re
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import msgspec

from pipelines.graders.judge import open_pairs
from pipelines.plan import Plan
from pipelines.results.description import place, regrade_command, resume_command, run_again
from pipelines.results.forecast import judge_price
from pipelines.results.pruning import Pruning
from pipelines.store import Experiment, Store
from pipelines.store.experiment import total
from scorers import power
from scorers.metrics import JUDGE
from scorers.result import Price, Result
from scorers.trial import Trial

BUDGET_ROOM = 1.25  # the trials to come may cost more than those so far


def add_next_runs(result: Result, plan: Plan, experiment: Experiment, trials: Sequence[Trial]) -> None:
    tariff, spec = Tariff(plan, result, trials, Store(experiment.out)), plan.spec
    start = _from_its_folder(plan, experiment)

    def afresh(kind: str, price: Price, **changed: object) -> None:
        result.prices[kind] = price
        unreused = {"reuse": "null"} if spec.reuse else {}
        result.commands[kind] = start + run_again(plan, **changed, **unreused, **_budget(plan, price))

    afresh("repeat", tariff.whole_run(spec.k, spec.stop), seed=plan.seed)
    if result.complete and result.screening:
        if k := result.screening.next_k:
            afresh("settle", tariff.whole_run(k, "fixed"), k=k, seed=None, stop="fixed")
        if any(part.dropped for part in result.parts):
            pruning = Pruning(plan, experiment, "".join("10"[part.dropped] for part in result.parts))
            pruned, (goal, k) = pruning.write(), confirming(plan, result)
            result.screening.pruned = str(pruned)
            keys = {"name": text(f"{plan.name}-pruned"), "goal": goal, "k": k, "stop": "early", "seed": None}
            afresh("confirm", tariff.whole_run(k, "early"), **lever_keys(pruning.lever(pruned)), **keys)
    elif result.complete:
        if k := max(comparison.next_k or 0 for comparison in result.comparisons):
            stop = "fixed" if plan.primary == JUDGE.name else "early"
            afresh("settle", tariff.whole_run(k, stop), k=k, seed=None, stop=stop)
    elif plan.regraded_from:  # only rubrics are owed, and how many is known once their criteria are read
        limit = spec.budget_usd if result.stop_cause == "budget" else None
        more = [f"budget_usd={2 * max(limit, result.spent_usd or 0):.4g}"] if limit else []
        result.commands["resume"] = regrade_command(plan, *more)
    else:
        price = result.prices["resume"] = tariff.rest(
            len(open_pairs(plan, trials, result.judgements)) if spec.judge else 0
        )
        budget = _budget(plan, price, result.spent_usd or 0, ran_out=result.stop_cause == "budget")
        result.commands["resume"] = resume_command(experiment, *(f"{key}={usd}" for key, usd in budget.items()))


def confirming(plan: Plan, result: Result) -> tuple[str, int]:
    """The goal and the k. A screening overstates what it finds, so the confirmation is sized for half of the harm."""
    design = replace(plan.design(), parts=(), baseline="original", candidates=["pruned"], stop="early")
    effects = [part.metrics[design.primary] for part in result.parts if part.dropped and part.verdict == "worse"]
    harm = sum(abs((effect.effect if design.metric.is_absolute else effect.relative) or 0) for effect in effects)
    goal = "better" if harm or result.spent_usd is None else "cheaper"
    level = result.parts[0].metrics[design.primary].baseline or 0.5
    assumed = power.Assumptions([min(max(level, 0.1), 0.5)] if design.metric.is_absolute else [1.0])
    gain = min(max(harm / 2, design.margin), power.headroom(design, assumed)) * (goal == "better")
    found = power.needed(replace(design, goal=goal), gain, assumed)
    return goal, found.k if found else 2 * design.k


def lever_keys(lever: dict[str, str]) -> dict[str, str | None]:
    """Choosing another kind of lever drops the file's block, but not the keys that were typed."""
    typed = {f"lever.{key}": None for key in ("kind", "of", "level", "path")}
    own = {f"lever.{key}": text(value) for key, value in lever.items() if key != "kind"}
    return {"lever": lever["kind"], "hypothesis": None} | typed | own


def text(value: str) -> str:
    return place("", value).removeprefix("=")


class Tariff:
    """What this run paid for a trial of each arm, and for a judged pair."""

    def __init__(self, plan: Plan, result: Result, trials: Sequence[Trial], store: Store) -> None:
        self.plan = plan
        scored = [trial for trial in trials if trial.status != "error"]
        self.done = Counter(plan.priced_as(trial.arm) for trial in scored if not trial.reused_from)
        self.reuses = not (result.reuse and result.reuse.fresh and not result.reuse.trials)
        paid: dict[str, list[float]] = {arm.name: [] for arm in plan.arms}
        for trial in scored:
            if trial.cost_usd is not None:
                paid[plan.priced_as(trial.arm)].append(total((trial.cost_usd, trial.grading_usd)) or 0)
        means = {arm: fmean(costs) for arm, costs in paid.items() if costs}
        self.each = {arm: means.get(arm, fmean(means.values())) for arm in paid} if means else {}
        judged = [judgement.cost_usd or 0 for judgement in result.judgements]
        self.pair = fmean(judged) if judged else judge_price(plan, store)

    def whole_run(self, k: int, stop: str) -> Price:
        return self._price({arm.name: k * len(self.plan.cases) for arm in self.plan.arms}, 0, stop)

    def rest(self, unjudged: int) -> Price:
        plan = self.plan if self.reuses else msgspec.structs.replace(self.plan, reused=None)
        left = {arm.name: -self.done[arm.name] for arm in plan.arms}
        for arm in plan.arms:
            left[plan.priced_as(arm.name)] += plan.trials_of(arm)
        left = {arm: max(count, 0) for arm, count in left.items()}
        return self._price(left, unjudged, self.plan.spec.stop)

    def _price(self, trials: Mapping[str, int], unjudged: int, stop: str) -> Price:
        baseline, *candidates = trials.values()
        pairs = unjudged + sum(max(baseline, count) for count in candidates)
        usd = sum(price * trials[arm] for arm, price in self.each.items()) + pairs * self.pair
        return Price(trials=sum(trials.values()), usd=usd if self.each else None, at_most=stop == "early")


def _budget(plan: Plan, price: Price, spent: float = 0, *, ran_out: bool = False) -> dict[str, str]:
    """A higher one, where the run's own would stop the command short."""
    limit = plan.spec.budget_usd
    if limit is None or not (ran_out or spent + (price.usd or 0) > limit):
        return {}
    wanted = spent + BUDGET_ROOM * price.usd if price.usd else 0
    wanted = wanted if wanted > limit else 2 * max(limit, spent)
    return {"budget_usd": f"{math.ceil(wanted * 100 - 1e-6) / 100:.2f}".removesuffix(".00")}


def _from_its_folder(plan: Plan, experiment: Experiment) -> str:
    """A path that was typed as an override is relative to where it was typed."""
    if not (folder := experiment.opening.get("typed_in")):
        return ""
    values = (value for key, _, value in (one.partition("=") for one in plan.arguments) if key not in ("spec", "out"))
    words = {word for value in values for word in re.split(r"""\s*[\[\]{},:'"]\s*""", value) if word}
    relative = any(not word.startswith("/") and os.path.lexists(Path(folder, word)) for word in words)
    return f"cd {shlex.quote(folder)} && " if relative else ""
