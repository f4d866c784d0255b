"""Runs a function as a Prefect flow run."""

from collections.abc import Callable

import httpx
from prefect import flow
from prefect.client.schemas import State
from prefect.context import FlowRunContext
from prefect.exceptions import PrefectException
from prefect.states import Cancelled, Completed, Failed

from reports import screening
from scorers.result import Result

SERVER_FAILURES = (httpx.HTTPError, PrefectException)


class ExperimentId(str):
    """The flow's parameter, which carries the work. Prefect's server and Dask's workers are sent only the text."""

    work: Callable[[], Result]
    result: Result | None = None

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)


def run_by_id(experiment: ExperimentId, lever: str, k: int) -> State[None]:
    """Run a leverlab experiment."""
    experiment.result = experiment.work()
    return final_state(experiment.result)


experiment_flow = flow(name="leverlab", flow_run_name="{experiment}", validate_parameters=False)(run_by_id)


def in_flow_run(work: Callable[[], Result], experiment_id: str, lever: str, k: int) -> Result:
    """In one of its own, unless a deployment's run is under way."""
    if FlowRunContext.get():
        return work()
    experiment = ExperimentId(experiment_id)
    experiment.work = work
    try:
        state = experiment_flow(experiment, lever, k, return_state=True)
        if experiment.result is None:
            state.result()  # raises what ended the flow
    except SERVER_FAILURES:
        if experiment.result is None:  # else the server was lost only after it was needed
            raise
    assert experiment.result
    return experiment.result


def final_state(result: Result) -> State[None]:
    if result.stop_cause == "interrupted":
        return Cancelled(message=f"Resume with: {result.commands['resume']}")
    if not result.complete:
        return Failed(message=f"Incomplete: {result.stopped}")
    if result.screening:
        return Completed(message=screening.headline(result))
    return Completed(message="; ".join(f"{pair.candidate}: {pair.verdict}" for pair in result.comparisons))
