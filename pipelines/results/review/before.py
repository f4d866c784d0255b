"""Reviews a spec: could its result be believed, whichever way it falls?"""

from pathlib import Path

from pipelines.agents import make_agent
from pipelines.plan import Plan
from pipelines.results.forecast import forecast
from pipelines.results.review.criteria import Criterion, Review, concluded
from pipelines.store import Store
from scorers import power
from scorers.wording import money, size

LARGE_EFFECT = 0.3  # few real changes are larger, so a design that would miss this one will miss them
FEWEST_CODE_CASES = 10


def review_spec(plan: Plan) -> Review:
    checks = (hypothesis, one_lever, honest_baseline, equal_budgets, real_outcome, enough_trials, adversarial_case)
    criteria = [check(plan) for check in checks]
    return concluded(criteria, plan.spec_file, simulated=plan.simulated, if_sound="Run it with `leverlab run`.")


def hypothesis(plan: Plan) -> Criterion:
    stated = (plan.spec.hypothesis or "").strip()
    step = "Add `hypothesis:`, one sentence on what you expect to change."
    return Criterion("hypothesis", bool(stated), stated or "The spec states none.", step)


def one_lever(plan: Plan) -> Criterion:
    clis = {make_agent(arm.agent).cli for arm in plan.arms if arm.agent}
    if plan.traits.sets == "cli" or len(clis) > 1:
        detail = "Another CLI brings its own prompts, tools and often model, so no one cause can be named."
        return Criterion("one lever", False, detail, "Compare models or skills within one CLI.")
    return Criterion("one lever", True, f"The arms differ only by lever={plan.spec.lever.kind}.")


def honest_baseline(plan: Plan) -> Criterion:
    baseline, *candidates = plan.arms
    setting = ", ".join(f"{key} {value}" for key, value in baseline.setting.items())
    twins = [one.name for one in candidates if one.fingerprint(plan.inputs) == baseline.fingerprint(plan.inputs)]
    if twins and not plan.traits.identical:
        step = "Set lever.baseline to what the candidate would replace."
        return Criterion("honest baseline", False, f"The baseline is the same as {twins[0]}.", step)
    return Criterion("honest baseline", True, f"The baseline ({setting}) gets the same cases, and is no candidate.")


def equal_budgets(plan: Plan) -> Criterion:
    agents = [arm.agent for arm in plan.arms if arm.agent]
    keys = [key for key in ("args", "sandbox", "network") if len({getattr(agent, key) for agent in agents}) > 1]
    same = f"Every arm has k={plan.spec.k} and {plan.spec.timeout:g} s for each trial."
    detail = f"The arms' agents differ in {', '.join(keys)}." if keys else same
    return Criterion("equal budgets", not keys, detail, f"Give every arm the same {', '.join(keys)}.")


def real_outcome(plan: Plan) -> Criterion:
    ungraded = (case for case in plan.agent_cases if not (case.graders or case.trigger_only))
    untested = [case.id for case in ungraded if (case.test or "true").strip() in ("true", ":")]
    if untested:
        detail = f"No test says whether the work is right in {', '.join(untested[:5])}."
        return Criterion(
            "real outcome", False, detail, "Set task.test or task.graders to what fails until the work is done."
        )
    return Criterion("real outcome", True, f"The primary metric is {plan.primary}, and every case has a check.")


def enough_trials(plan: Plan) -> Criterion:
    design = plan.design()
    if design.traits.calls_code and not design.direction:  # its repeats mostly agree, so only cases count
        detail = f"There are {len(plan.cases)} cases; code that always answers alike needs {FEWEST_CODE_CASES}."
        step = f"Add {FEWEST_CODE_CASES - len(plan.cases)} more cases."
        return Criterion("enough trials", len(plan.cases) >= FEWEST_CODE_CASES, detail, step)
    effect = 0 if design.seeks_saving else LARGE_EFFECT
    outlook = power.power(design, effect)
    if design.seeks_saving:
        chance, saving = outlook.kept, power.USUAL.saving
        detail = f"One that is as good and {saving:.0%} cheaper would be kept {chance:.0%} of the time (simulated)."
    else:
        chance = outlook.better
        detail = f"A gain of {size(design.metric, effect)} would be found {chance:.0%} of the time (simulated)."
    if chance >= power.LIKELY:
        return Criterion("enough trials", True, detail)
    if not (needed := power.needed(design, effect)):
        return Criterion("enough trials", False, detail, "Add cases.")
    usd = forecast(plan, Store(Path(plan.spec.out))).cost(needed.trials)
    return Criterion("enough trials", False, detail, f"Set k={needed.k} or more{f': about {money(usd)}' * bool(usd)}.")


def adversarial_case(plan: Plan) -> Criterion:
    testing = {case.id for case in plan.agent_cases if case.hidden or case.should_activate is False}
    traps = [case.id for case in plan.cases if case.adversarial or case.id in testing]
    detail = f"These could catch the candidate out: {', '.join(traps[:5])}." if traps else "No case is marked so."
    step = "Add a case on which the candidate might do harm, and mark it `adversarial: true`."
    return Criterion("adversarial case", bool(traps), detail, step)
