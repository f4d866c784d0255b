"""`leverlab doctor`. Unlike a run, it goes on after a fault, so that one pass shows all that needs mending."""

import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from conf.schema import AgentSpec, CaseSpec
from pipelines.agents import make_agent
from pipelines.agents.headless import HeadlessCli
from pipelines.agents.sandbox import check_sandbox
from pipelines.benches.base import open_bench
from pipelines.commands.arguments import add_overrides, command_parser
from pipelines.errors import Exit, HarnessError, InputError
from pipelines.git import git
from pipelines.inputs import freeze
from pipelines.plan import Findings, Plan
from pipelines.planning import make_plan
from pipelines.spec import load_spec

FAULTS = (InputError, HarnessError, OSError)


class Chart:
    def __init__(self) -> None:
        self.faults = 0

    def note(self, mark: str, subject: str, text: str) -> None:
        print(f"{mark:<8}{subject}: {textwrap.indent(text, ' ' * 8).lstrip()}", flush=True)

    @contextmanager
    def checking(self, subject: str) -> Iterator[None]:
        try:
            yield
        except FAULTS as error:
            self.faults += 1
            self.note("FAILED", subject, str(error))


def main(argv: list[str]) -> int:
    details = "It runs each case's setup and checks on its base, on this machine, and sends no request to a model."
    parser = command_parser("doctor", "", "agent=codex", "spec=evals/models.yaml", details=details)
    add_overrides(parser)
    loaded = load_spec(parser.parse_intermixed_args(argv).overrides)
    chart = Chart()
    try:
        chart.note("ok", "git", git(Path(), "--version").removeprefix("git "))
    except FAULTS as error:
        chart.note("caution", "git", str(error))  # lever=function needs none; for the others, the spec fails next
    with chart.checking("spec"):
        plan = make_plan(loaded)
        chart.note("ok", "spec", f"{loaded.file}, with arms {', '.join(arm.name for arm in plan.arms)}")
        check_cases(chart, check_agents(chart, plan))
    print(f"\n{chart.faults} to mend before a run." if chart.faults else "\nReady to run.")
    return Exit.BAD_INPUT if chart.faults else Exit.RAN


def check_agents(chart: Chart, plan: Plan) -> Plan:
    """Returns the plan with no sandbox for an agent that failed, so that the cases can still be checked."""
    spec, failed = plan.spec, []
    needs_cost = spec.budget_usd is not None or spec.primary == "cost_usd"
    for agent in {repr(arm.agent): arm.agent for arm in plan.arms if arm.agent}.values():
        if not check_agent(chart, "agent", agent, spec.max_turns, needs_cost):
            failed.append(agent)
    if spec.judge:
        check_agent(chart, "judge", spec.judge, None, spec.budget_usd is not None)
    unconfined = [
        replace(arm, agent=replace(arm.agent, sandbox=False)) if arm.agent and arm.agent in failed else arm
        for arm in plan.arms
    ]
    return replace(plan, arms=unconfined)


def check_agent(chart: Chart, role: str, spec: AgentSpec, max_turns: int | None, needs_cost: bool) -> bool:
    before, agent = chart.faults, make_agent(spec)
    subject = " ".join(filter(None, (role, agent.cli, spec.model)))
    if isinstance(agent, HeadlessCli) and agent.confined:
        with chart.checking("sandbox"):
            check_sandbox()
            chart.note(
                "ok", "sandbox", f"bubblewrap; commands have {'the network' if spec.network else 'loopback only'}"
            )
    if no_sandbox := chart.faults > before:
        agent = make_agent(replace(spec, sandbox=False))
    with chart.checking(subject):
        cautions = agent.check(max_turns=max_turns, needs_cost=needs_cost)
        chart.note("ok", subject, agent.describe() if isinstance(agent, HeadlessCli) else "it can be started")
        for caution in () if no_sandbox else cautions:
            chart.note("caution", subject, caution)
    return chart.faults == before


def check_cases(chart: Chart, plan: Plan) -> None:
    """Together, so that they share their setup; one by one only to tell the broken from the sound."""
    try:
        report_cases(chart, plan.cases, examine(plan))
    except FAULTS as error:
        for case in plan.cases:
            with chart.checking(f"case {case.id}"):
                if len(plan.cases) == 1:
                    raise error
                report_cases(chart, [case], examine(replace(plan, cases=[case])))


def examine(plan: Plan) -> Findings:
    with open_bench(plan) as bench:
        freeze(plan, bench.inputs)
        if not any(arm.agent for arm in plan.arms):  # agents are checked by now, and may have failed
            bench.check_tools()
        return bench.check_cases()


def report_cases(chart: Chart, cases: list[CaseSpec], findings: Findings) -> None:
    for case in cases:
        passing = "; its tests already pass" if case.id in findings.passing_at_base else ""
        chart.note("ok", f"case {case.id}", f"it can be run and scored{passing}")
    for caution in findings.cautions:
        chart.note("caution", "cases", caution)
