"""Runs each case's checks on its base before anything is spent."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from msgspec import Struct

from pipelines.errors import InputError
from pipelines.graders.checks import CheckRun, Checks
from pipelines.graders.commands import sound
from pipelines.plan import AgentCase, Preflight
from pipelines.system.supervisor import Finished, shell, tail
from pipelines.workspaces.slots import Slot
from scorers.layout import check_log
from scorers.metrics import PASSED, Metric
from scorers.wording import listed

if TYPE_CHECKING:
    from pipelines.trials.agent import AgentHarness

QUICK_SECONDS = 1.0  # a test this quick is run a third time, since two runs miss half of all coin tosses
SANDBOX_SIGNS = re.compile(r"Read-only file system|EROFS|Network is unreachable|ENETUNREACH|EAI_AGAIN|name resolution")


class AtBase(Struct):
    test_runs: list[Finished]
    generated: list[str]
    overran: bool


def check_cases(harness: "AgentHarness") -> Preflight:
    alike: dict[object, list[AgentCase]] = {}
    for case in harness.plan.agent_cases:
        alike.setdefault((harness.recipe(case), case.hidden, case.test, case.lint, case.build), []).append(case)
    results = harness.in_parallel(lambda cases: run_at_base(harness, cases[0]), alike.values())
    found = {case.id: result for cases, result in zip(alike.values(), results, strict=True) for case in cases}
    outcomes = {case_id: {run.ok for run in result.test_runs} for case_id, result in found.items()}
    passing = [case_id for case_id in found if outcomes[case_id] == {True}]
    cautions = {
        "The tests already pass with no work done in {}, so they cannot show a fix.": passing,
        "The tests are flaky on the untouched base in {}: they both passed and failed.": [
            case_id for case_id in found if len(outcomes[case_id]) > 1
        ],
        "A check ran past task.check_timeout on the untouched base in {}; it fails unless the fix ends that.": [
            case_id for case_id, result in found.items() if result.overran
        ],
    }
    return Preflight(
        cautions=[text.format(listed(case_ids)) for text, case_ids in cautions.items() if case_ids],
        passing_at_base=passing,
        generated={case_id: result.generated for case_id, result in found.items() if result.generated},
    )


def run_at_base(harness: "AgentHarness", case: AgentCase) -> AtBase:
    checks = harness.checks[case.id]
    with harness.slots.borrowed(harness.recipe(case)) as slot:
        checks.prepare(slot)
        laid_over = set(slot.tree.changes())
        runs = {metric: runnable(checks.run(slot, metric), case, metric) for metric in case.checks}
        made = {path for path in slot.tree.changes() if path not in laid_over and path not in slot.tree.manifest}
        test_runs = [runs[PASSED].finished] if PASSED in runs else []
        if test_runs and not test_runs[0].timed_out:
            test_runs += [
                checks.rehearse(slot).finished for _ in range(2 if test_runs[0].seconds < QUICK_SECONDS else 1)
            ]
            if len({run.code for run in test_runs}) == 1:
                prove_sandbox(harness, checks, slot, test_runs[0])
    generated = sorted(path for path in made if path.rpartition("/")[0] not in made)
    return AtBase(test_runs, generated, any(run.finished.timed_out for run in runs.values()))


def runnable(run: CheckRun, case: AgentCase, metric: Metric) -> CheckRun:
    if run.broken:
        raise InputError(
            f"task.{metric.check} (`{case.checks[metric]}`) cannot run in case {case.id!r}: {run.broken}. "
            f"Mend the command, or install what it needs in task.setup.\n{run.output[-600:]}"
        )
    return run


def prove_sandbox(harness: "AgentHarness", checks: Checks, slot: Slot, outside: Finished) -> None:
    """An agent that cannot run the tests would make any testing skill look useless."""
    case, usual = checks.case, set(SANDBOX_SIGNS.findall(tail(slot.logs / check_log(PASSED), 100_000)))
    arms = {repr(arm.agent): arm for arm in harness.plan.arms if arm.agent and arm.agent.sandbox}
    for arm in arms.values():
        slot.reset()
        checks.prepare(slot)
        agent = harness.agents[arm.name]
        attempt = replace(harness.attempt(case, slot), timeout=case.check_timeout)
        if (inside := agent.run_confined(shell(case.checks[PASSED]), attempt)) is None:
            continue
        sound(inside, slot.logs)
        output = "\n".join(tail(log, 100_000) for log in (attempt.stdout, attempt.stderr) if log.exists())
        if not inside.ok and (inside.code != outside.code or set(SANDBOX_SIGNS.findall(output)) - usual):
            raise InputError(
                f"task.test (`{case.test}`) does not work in {agent.cli}'s sandbox in case {case.id!r}: it exits with "
                f"{inside.code} there and {outside.code} outside. Install what it needs in task.setup, or allow it "
                f"with agent.writable=[PATH] or agent.network=true.\n{harness.secrets().blank(output).strip()[-600:]}"
            )
