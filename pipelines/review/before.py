"""Reviews a spec: could its result be believed, whichever way it falls?"""

from pathlib import Path

from msgspec.structs import replace

from pipelines.agents import make_agent
from pipelines.files import content_hash
from pipelines.plan import Arm, Plan
from pipelines.review.checks import Finding, Review, concluded
from scorers import power
from scorers.design import CODE_LEVERS
from scorers.wording import size

LARGE_EFFECT = 0.3  # few real changes are larger, so a design that would miss this one will miss them
FEWEST_CODE_CASES = 10


def review_spec(plan: Plan) -> Review:
    checks = (hypothesis, one_lever, honest_baseline, equal_budgets, real_outcome, enough_trials, adversarial_case)
    findings = [check(plan) for check in checks]
    return concluded(findings, plan.spec_file, simulated=plan.simulated, if_sound="Run it with `leverlab run`.")


def hypothesis(plan: Plan) -> Finding:
    stated = (plan.spec.hypothesis or "").strip()
    step = "Add `hypothesis:`, one sentence on what you expect to change."
    return Finding("hypothesis", bool(stated), stated or "The spec states none.", step)


def one_lever(plan: Plan) -> Finding:
    clis = {make_agent(arm.agent).cli for arm in plan.arms if arm.agent}
    if plan.spec.lever.kind == "cli" or len(clis) > 1:
        detail = "Another CLI brings its own prompts, tools and often model, so no one cause can be named."
        return Finding("one lever", False, detail, "Compare models or skills within one CLI.")
    return Finding("one lever", True, f"The arms differ only by lever={plan.spec.lever.kind}.")


def honest_baseline(plan: Plan) -> Finding:
    def substance(arm: Arm) -> object:
        sources = [Path(plan.inputs[name].source) for name in (arm.skill, arm.instructions) if name]
        return replace(arm, name="", setting={}, skill=None, instructions=None), list(map(content_hash, sources))

    baseline, *candidates = plan.arms
    setting = ", ".join(f"{key} {value}" for key, value in baseline.setting.items())
    if plan.spec.lever.kind != "none" and (
        twins := [one.name for one in candidates if substance(one) == substance(baseline)]
    ):
        step = "Set lever.baseline to what the candidate would replace."
        return Finding("honest baseline", False, f"The baseline is the same as {twins[0]}.", step)
    return Finding("honest baseline", True, f"The baseline ({setting}) gets the same cases, and is no candidate.")


def equal_budgets(plan: Plan) -> Finding:
    agents = [arm.agent for arm in plan.arms if arm.agent]
    keys = [key for key in ("args", "sandbox", "network") if len({getattr(agent, key) for agent in agents}) > 1]
    same = f"Every arm has k={plan.spec.k} and {plan.spec.timeout:g} s for each trial."
    detail = f"The arms' agents differ in {', '.join(keys)}." if keys else same
    return Finding("equal budgets", not keys, detail, f"Give every arm the same {', '.join(keys)}.")


def real_outcome(plan: Plan) -> Finding:
    untested = [case.id for case in plan.cases if plan.arms[0].agent and (case.test or "true").strip() in ("true", ":")]
    if untested:
        detail = f"No test says whether the work is right in {', '.join(untested[:5])}."
        return Finding("real outcome", False, detail, "Set task.test to a command that fails until the work is done.")
    return Finding("real outcome", True, f"The primary metric is {plan.spec.primary}, and every case has a check.")


def enough_trials(plan: Plan) -> Finding:
    design = plan.design()
    if design.lever in CODE_LEVERS and not design.direction:  # its repeats mostly agree, so only cases count
        detail = f"There are {len(plan.cases)} cases; code that always answers alike needs {FEWEST_CODE_CASES}."
        step = f"Add {FEWEST_CODE_CASES - len(plan.cases)} more cases."
        return Finding("enough trials", len(plan.cases) >= FEWEST_CODE_CASES, detail, step)
    chance = power.power(design, LARGE_EFFECT).better
    detail = f"A gain of {size(design.primary, LARGE_EFFECT)} would be found {chance:.0%} of the time (simulated)."
    if chance >= power.LIKELY:
        return Finding("enough trials", True, detail)
    needed = power.needed(design, LARGE_EFFECT)
    return Finding("enough trials", False, detail, f"Set k={needed.k} or more." if needed else "Add cases.")


def adversarial_case(plan: Plan) -> Finding:
    traps = [case.id for case in plan.cases if case.adversarial or case.hidden or case.should_activate is False]
    detail = f"These could catch the candidate out: {', '.join(traps[:5])}." if traps else "No case is marked so."
    step = "Add a case on which the candidate might do harm, and mark it `adversarial: true`."
    return Finding("adversarial case", bool(traps), detail, step)
