"""The Prefect tasks: thin wrappers, named so that a person can read the graph."""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeVar, cast

from prefect import task
from prefect.cache_policies import NO_CACHE

from pipelines.benches.base import Bench, Order, TrialError
from pipelines.errors import HarnessError, InputError
from pipelines.plan import Job
from scorers.trial import Trial

Function = TypeVar("Function", bound=Callable[..., Any])


class Tally:
    """How many task runs this process has started, which is how many the server must record."""

    def __init__(self) -> None:
        self.count = 0
        self._lock = threading.Lock()

    def add(self, count: int) -> None:
        with self._lock:
            self.count += count


started = Tally()


def count_run(*_: object) -> None:
    started.add(1)


def step(run_name: str) -> Callable[[Function], Function]:
    """A task that is named by its arguments and never cached."""
    decorator = task(name=run_name.split()[0], task_run_name=run_name, cache_policy=NO_CACHE, on_running=[count_run])
    return cast(Callable[[Function], Function], decorator)


@step("provision {job}")
def provision(job: Job, bench: Bench[Any, Any], order: Order) -> Any:
    return bench.provision(order)


@step("run {job}")
def run(job: Job, bench: Bench[Any, Any], provisioned: Any) -> Any:
    return bench.run(provisioned)


@step("score {job}")
def score(job: Job, bench: Bench[Any, Any], ran: Any) -> Trial:
    return bench.score(ran)


def attempt(bench: Bench[Any, Any], results: Path, job: Job) -> Trial:
    """One attempt at one trial. The tasks are called, not submitted: a submitted one holds a worker while it waits."""
    with ExitStack() as cleanup:
        order = Order(job, results, cleanup)
        try:
            return score(job, bench, run(job, bench, provision(job, bench, order)))
        except (HarnessError, InputError, OSError) as error:
            raise TrialError(order.trial(status="error", detail=str(error))) from error
