"""Runs each case's checks on its base before anything is spent."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from msgspec import Struct

from conf.schema import CaseSpec
from pipelines.benches.base import sound, why_it_cannot_run
from pipelines.benches.checks import Checks
from pipelines.errors import InputError
from pipelines.plan import Findings
from pipelines.processes import Finished, redacted, shell, tail
from pipelines.workspaces.slots import Slot
from scorers.wording import listed

if TYPE_CHECKING:
    from pipelines.benches.agent import AgentBench

KEYS = {"passed": "task.test", "lint": "task.lint", "build": "task.build"}
QUICK_SECONDS = 1.0  # a test this quick is run a third time, since two runs miss half of all coin tosses
SANDBOX_SIGNS = re.compile(r"Read-only file system|EROFS|Network is unreachable|ENETUNREACH|EAI_AGAIN|name resolution")


class AtBase(Struct):
    test_runs: list[Finished]
    generated: list[str]
    overran: list[str]


def check_cases(bench: "AgentBench") -> Findings:
    alike: dict[object, list[CaseSpec]] = {}
    for case in bench.plan.cases:
        alike.setdefault((bench.recipe(case), case.hidden, case.test, case.lint, case.build), []).append(case)
    results = bench.in_parallel(lambda cases: run_at_base(bench, cases[0]), alike.values())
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
    return Findings(
        cautions=[text.format(listed(case_ids)) for text, case_ids in cautions.items() if case_ids],
        passing_at_base=passing,
        generated={case_id: result.generated for case_id, result in found.items() if result.generated},
    )


def run_at_base(bench: "AgentBench", case: CaseSpec) -> AtBase:
    checks = bench.checks[case.id]
    with bench.slots.borrowed(bench.recipe(case)) as slot:
        checks.prepare(slot)
        laid_over = set(slot.tree.changes())
        runs = {metric: runnable(checks, slot, metric) for metric in checks.commands}
        made = {path for path in slot.tree.changes() if path not in laid_over and path not in slot.tree.manifest}
        test_runs = [runs["passed"]] if "passed" in runs else []
        if test_runs and not test_runs[0].timed_out:
            for _ in range(2 if test_runs[0].seconds < QUICK_SECONDS else 1):
                slot.reset()
                checks.prepare(slot)
                test_runs.append(checks.run(slot, "passed"))
            if len({run.code for run in test_runs}) == 1:
                prove_sandbox(bench, checks, slot, test_runs[0])
    generated = sorted(path for path in made if path.rpartition("/")[0] not in made)
    return AtBase(test_runs, generated, [metric for metric, run in runs.items() if run.timed_out])


def runnable(checks: Checks, slot: Slot, metric: str) -> Finished:
    done = checks.run(slot, metric)
    if why := why_it_cannot_run(done, tail(checks.log(slot, metric), 4000)):
        raise InputError(
            f"{KEYS[metric]} (`{checks.commands[metric]}`) cannot run in case {checks.case.id!r}: {why}. "
            f"Mend the command, or install what it needs in task.setup.\n{tail(checks.log(slot, metric))}"
        )
    return done


def prove_sandbox(bench: "AgentBench", checks: Checks, slot: Slot, outside: Finished) -> None:
    """An agent that cannot run the tests would make any testing skill look useless."""
    case, usual = checks.case, set(SANDBOX_SIGNS.findall(tail(checks.log(slot, "passed"), 100_000)))
    arms = {repr(arm.agent): arm for arm in bench.plan.arms if arm.agent and arm.agent.sandbox}
    for arm in arms.values():
        slot.reset()
        checks.prepare(slot)
        agent = bench.agents[arm.name]
        attempt = replace(bench.attempt(case, slot, arm), timeout=case.check_timeout or 600, skill=None)
        if (inside := agent.run_confined(shell(checks.commands["passed"]), attempt)) is None:
            continue
        sound(inside, slot.logs)
        output = "\n".join(tail(log, 100_000) for log in (attempt.stdout, attempt.stderr) if log.exists())
        if not inside.ok and (inside.code != outside.code or set(SANDBOX_SIGNS.findall(output)) - usual):
            raise InputError(
                f"task.test (`{case.test}`) does not work in {agent.cli}'s sandbox in case {case.id!r}: it exits with "
                f"{inside.code} there and {outside.code} outside. Install what it needs in task.setup, or allow it "
                f"with agent.writable=[PATH] or agent.network=true.\n{redacted(output.strip()[-600:], agent.secrets())}"
            )
