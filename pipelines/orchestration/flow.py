"""The experiment as a Prefect flow: provision → run → score for each trial, the judge, and one aggregate."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial

from prefect import flow
from prefect.client.schemas import State
from prefect.context import FlowRunContext
from prefect.states import Cancelled, Completed, Failed

from pipelines.judge import Judge, Pair
from pipelines.orchestration.display import SERVER_FAILURES, Display
from pipelines.orchestration.tasks import step
from pipelines.publish import publish
from pipelines.runners import Runner
from pipelines.schedule import job_of
from pipelines.sitting import INTERRUPTED, Sitting
from scorers.result import Result
from scorers.trial import Judgement, Trial

MAX_EDGES = 2000  # into the aggregate; more would make an event too large for the server to take

# Not a parameter or a closure: Prefect sends a flow's parameters to its server, and the flow itself to Dask workers.
under_way: dict[str, Callable[[], Result]] = {}


def experiment_body(sitting: Sitting, runner: Runner) -> Result:
    plan = sitting.bench.plan
    display = Display(sitting)
    with interruptible(sitting):
        with display.stage("trials", len(plan.cases) * len(plan.arms) * plan.spec.k) as watcher:
            scored = sitting.run_trials(partial(runner.attempt, sitting.experiment.folder), watcher)
        if plan.spec.judge and not sitting.halting.is_set():
            judge = Judge(sitting, plan.spec.judge)
            with display.stage("judged pairs", len(judge.pairs)) as watcher:
                judge.judge_all(lambda pair: judge_pair(str(job_of(pair[1])), judge, pair), watcher)
        result = aggregate(sitting, scored[-MAX_EDGES:])
    display.conclude(result)
    return result


@step("judge {label}")
def judge_pair(label: str, judge: Judge, pair: Pair) -> Judgement | None:
    return judge.judge(pair)


@step("aggregate")
def aggregate(sitting: Sitting, scored: list[Trial]) -> Result:
    """`scored` draws the graph's edges. The figures come from the journal, which has earlier sittings too."""
    return publish(sitting.experiment, sitting.bench.plan, sitting.stopped)


def run_by_id(experiment: str, lever: str, k: int) -> State[None]:
    """Run a leverlab experiment."""
    return final_state(under_way[experiment]())


experiment_flow = flow(name="leverlab", flow_run_name="{experiment}", validate_parameters=False)(run_by_id)


def run_experiment(sitting: Sitting, runner: Runner) -> Result:
    """In a flow run of its own, unless a deployment's run is under way."""
    if FlowRunContext.get():
        return experiment_body(sitting, runner)
    name, spec = sitting.experiment.id, sitting.spec
    under_way[name] = body = cache(partial(experiment_body, sitting, runner))
    try:
        state = experiment_flow(name, spec.lever.kind, spec.k, return_state=True)
        if not body.cache_info().currsize:
            state.result()  # raises what ended the flow
    except SERVER_FAILURES:
        if not body.cache_info().currsize:  # else the server was lost only after it was needed
            raise
    finally:
        del under_way[name]
    return body()


def final_state(result: Result) -> State[None]:
    if result.stopped == INTERRUPTED:
        return Cancelled(message=f"Resume with: {result.commands['resume']}")
    if not result.complete:
        return Failed(message=f"Incomplete: {result.stopped}")
    return Completed(message="; ".join(f"{pair.candidate}: {pair.verdict}" for pair in result.comparisons))


@contextmanager
def interruptible(sitting: Sitting) -> Iterator[None]:
    """A signal ends the agents, but raises nothing, so that it cannot strike in the middle of a write."""

    def stop() -> None:
        sitting.interrupt()
        sitting.tell("Stopping. Every finished trial is kept.")

    def interrupt(*_: object) -> None:
        threading.Thread(target=stop).start()

    numbers = (
        [signal.SIGINT, signal.SIGTERM, signal.SIGHUP] if threading.current_thread() is threading.main_thread() else []
    )
    before = {
        number: signal.signal(number, interrupt) for number in numbers if signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
