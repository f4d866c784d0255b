"""Takes checked plans through to their results: one experiment, or a sweep that shares a Prefect server."""

import gc
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path

from pipelines.benches.base import now
from pipelines.errors import IncompleteError
from pipelines.files import pack
from pipelines.orchestration.server import prefect_server
from pipelines.plan import Plan
from pipelines.preflight import Ready, check_tools
from pipelines.store import Experiment, Store
from pipelines.store.plans import save_plan, storable
from scorers.result import Result

Finished = Callable[[Result], None]


def launch(
    plans: Sequence[Plan],
    *,
    resumed: Experiment | None = None,
    approve: Callable[[Sequence[Plan]], None] = lambda _: None,
    finished: Finished = lambda _: None,
) -> list[Result]:
    """Every plan is checked before the first spends. An interruption leaves the later ones unstarted."""
    with ExitStack() as cleanup:
        benches = [cleanup.enter_context(ExitStack()) for _ in plans]
        jobs = [check_tools(plan, bench, resumed) for plan, bench in zip(plans, benches, strict=True)]
        stores = [Store(Path(plan.spec.out)) for plan in plans]
        server = cleanup.enter_context(prefect_server(jobs[0].runner.server_host()))
        check_cases_while_importing(jobs)
        from pipelines import ledger

        for plan, store in () if resumed else zip(plans, stores, strict=True):
            for notice in [*ledger.rejections(plan, store), *cautions_of(plan)]:
                print(f"notice: {notice}", file=sys.stderr)
        approve(plans)
        server.wait()
        for job in jobs:
            job.runner.check_server(server.address)
        results = []
        for job, bench in zip(jobs, benches, strict=True):
            with bench:  # clearing large workspaces takes seconds, so the result is shown first
                results.append(run_job(job))
                ledger.record(results[-1], ledger.ledger_of(job.plan))
                finished(results[-1])
                if job.runner.bench.supervisor.stopping.is_set():
                    break
        return results


def cautions_of(plan: Plan) -> list[str]:
    return plan.findings.cautions if plan.findings else []


def check_cases_while_importing(jobs: Sequence[Ready]) -> None:
    """The checks wait on other processes, so the seconds that Prefect and pingouin take to import cost nothing here."""
    with ThreadPoolExecutor(1) as pool:
        try:
            checks = pool.submit(lambda: [job.check_cases() for job in jobs])  # type: ignore[func-returns-value]
            gc.disable()
            import_module("pipelines.orchestration.flow")
            gc.freeze()
            checks.result()
        except BaseException:
            for job in jobs:
                job.runner.bench.supervisor.stop()
            raise
        finally:
            gc.enable()


def run_job(job: Ready) -> Result:
    from pipelines.orchestration.display import SERVER_FAILURES
    from pipelines.orchestration.flow import run_experiment
    from pipelines.publish import resume_command
    from pipelines.sitting import Sitting

    experiment = job.experiment or Store(Path(job.plan.spec.out)).new_experiment(job.plan.spec.name or "")
    with ExitStack() as held:
        try:
            if not job.experiment:
                held.enter_context(experiment.locked())
                begin(experiment, job)
            save_plan(experiment, job.plan)
            return run_experiment(Sitting(job.runner.bench, experiment), job.runner)
        except KeyboardInterrupt:  # before or after the trials, which handle it themselves
            if experiment.journal.file.exists():
                print(f"Resume with: {resume_command(experiment)}", file=sys.stderr)
            raise
        except (OSError, *SERVER_FAILURES) as error:
            raise IncompleteError(
                f"{error}\nNo finished trial is lost. Resume with: {resume_command(experiment)}"
            ) from None


def begin(experiment: Experiment, job: Ready) -> None:
    """The journal comes last: an experiment that has one has all that a resume needs."""
    from pipelines.publish import versions

    plan, spec = job.plan, job.plan.spec
    plan.started_at, plan.versions = now(), versions()
    with experiment.inputs_file.open("wb") as archive:
        pack(job.runner.bench.inputs, archive)
    save_plan(experiment, plan)
    facts = {"name": spec.name, "lever": spec.lever.kind, "k": spec.k, "hypothesis": spec.hypothesis}
    facts |= {"started_at": plan.started_at, "sweep_id": plan.sweep_id, "spec": storable(plan)["spec"]}
    experiment.describe(**facts, complete=False, simulated=plan.simulated, confounded=False)
    Store(Path(spec.out)).fold()
    print(f"experiment {experiment.id}", file=sys.stderr)
