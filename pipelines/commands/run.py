"""`leverlab run`. A spec error must be quick, so what only a run needs is imported after the spec is checked."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pipelines.commands.arguments import add_overrides, command_parser
from pipelines.errors import Exit, InputError

if TYPE_CHECKING:
    from pipelines.plan import Plan
    from scorers.result import Result

DETAILS = """\
The spec is spec=FILE, else ./leverlab.yaml, else the bundled example, which is simulated and spends nothing.

common keys:
  lever=skill|instructions|model|cli|function|ref|none   the one thing that differs between arms
  agent=claude|codex|gemini|opencode|command|simulated   who does the work; agent.model=NAME
  k=10  stop=fixed|early  primary=passed  margin=0.1     the design
  workers=4  timeout=900  budget_usd=N  judge=KIND       how it runs
  resume=ID|last  out=DIR  json=true  fail_on=[worse]    results

exit status: 0 ran, 1 listed in fail_on, 2 bad input, 3 incomplete, 130 interrupted"""


def main(argv: list[str]) -> int:
    examples = ("lever=skill k=20", "spec=evals/models.yaml stop=early budget_usd=50", "-m lever=skill,model,cli")
    parser = command_parser("run", *examples, details=DETAILS)
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep: a job for each value of KEY=A,B")
    add_overrides(parser)
    arguments = parser.parse_intermixed_args(argv)
    return exit_status(*run(arguments.overrides, arguments.multirun))


def run(overrides: list[str], multirun: bool = False) -> tuple[list["Plan"], list["Result"]]:
    from pipelines.spec import load_jobs
    from pipelines.spec.overrides import expand

    typed = expand(overrides, multirun)[0]
    wanted = next((setting.parsed for setting in typed if setting.key == "resume"), None)
    jobs = [] if wanted else load_jobs(overrides, multirun)
    if wanted := wanted or jobs[0].spec.resume:
        if multirun:
            raise InputError("a sweep cannot be resumed as one. Resume each of its experiments, without -m.")
        from pipelines import resume
        from pipelines.launch import launch

        experiment = resume.find(str(wanted), typed)
        with experiment.locked():
            plan = resume.reopen(experiment, typed)
            return [plan], launch([plan], resumed=experiment, finished=lambda result: show(result, plan))

    from pipelines.planning import make_plan

    plans = [make_plan(job) for job in jobs]
    if multirun:
        return plans, sweep(plans, [[str(setting) for setting in job.settings if setting.swept] for job in jobs])
    from pipelines.launch import launch

    return plans, launch(plans, approve=confirm, finished=lambda result: show(result, plans[0]))


def sweep(plans: list["Plan"], overrides: list[list[str]]) -> list["Result"]:
    from pipelines.launch import launch
    from pipelines.store import Store

    if len({plan.spec.out for plan in plans}) > 1:
        raise InputError("the jobs of a sweep must share one results folder. Set out=DIR once.")
    store = Store(Path(plans[0].spec.out))

    def approve(_: Sequence["Plan"]) -> None:
        confirm(plans)
        sweep_id = store.new_folder("sweeps", "sweep").name
        for plan in plans:
            plan.sweep_id = sweep_id

    results = launch(plans, approve=approve, finished=lambda result: print_json(result, plans[0]))
    from pipelines.sweeps import publish_sweep
    from reports.terminal import print_sweep
    from scorers.result import SweepJob

    jobs = [SweepJob(overrides=typed, result=result) for typed, result in zip(overrides, results, strict=False)]
    summary = publish_sweep(store.out / "sweeps" / str(plans[0].sweep_id), jobs, len(plans))
    print_sweep(summary, stderr=plans[0].spec.json)
    return results


def confirm(plans: Sequence["Plan"]) -> None:
    from pipelines.agents import make_agent

    paid = [plan for plan in plans if plan.spec.confirm and not all(make_agent(one).simulated for one in plan.agents)]
    if not (paid and sys.stdin.isatty() and sys.stderr.isatty()):
        return
    from pipelines.forecast import forecast
    from pipelines.store import Store

    for plan in paid:
        print(f"{plan.spec.name}:", *forecast(plan, Store(Path(plan.spec.out))).lines(), sep="\n  ", file=sys.stderr)
    print("Start? confirm=false skips this question. [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        print("Nothing was spent.", file=sys.stderr)
        raise KeyboardInterrupt


def print_json(result: "Result", plan: "Plan") -> None:
    from pipelines.files import encode

    if plan.spec.json:
        print(encode(result).decode(), end="", flush=True)


def show(result: "Result", plan: "Plan") -> None:
    from reports.terminal import print_result

    print_json(result, plan)
    print_result(result, stderr=plan.spec.json)


def exit_status(plans: list["Plan"], results: list["Result"]) -> Exit:
    from pipelines.sitting import INTERRUPTED

    if len(results) < len(plans) or any(result.stopped == INTERRUPTED for result in results):
        return Exit.INTERRUPTED
    if not all(result.complete for result in results):
        return Exit.INCOMPLETE
    failed = any(result.is_any_of(plan.spec.fail_on) for plan, result in zip(plans, results, strict=True))
    return Exit.GATE_FAILED if failed else Exit.RAN
