"""The flow that `leverlab serve` deploys. Its parameters are the form in the Prefect UI."""

import os
import signal
import threading
from datetime import UTC, datetime, timedelta
from typing import Annotated

import psutil
from prefect import flow
from prefect.client.schemas import State
from prefect.context import FlowRunContext
from prefect.states import Cancelled, Failed
from pydantic import Field

from pipelines.errors import Exit, IncompleteError, InputError
from pipelines.launch.running import exit_status, run
from pipelines.server.flows import final_state
from pipelines.spec import quoted
from pipelines.spec.composition import kinds

FOLDER = "LEVERLAB_SERVE_FOLDER"
OWNER = "LEVERLAB_SERVE_PID"
MISSED = timedelta(minutes=30)  # or a laptop that wakes would pay for every run that it slept through, at once


@flow(name="leverlab")
def run_spec(
    spec: Annotated[str, Field(description="The spec file.")],
    lever: Annotated[str | None, Field(description=f"{', '.join(kinds('lever'))}. Empty: the spec's.")] = None,
    k: Annotated[int | None, Field(ge=1, description="Trials for each arm and case. Empty: the spec's.")] = None,
    budget_usd: Annotated[float | None, Field(gt=0, description="The most to spend. Empty: the spec's.")] = None,
    overrides: Annotated[list[str] | None, Field(description="More, such as stop=early or resume=last.")] = None,
) -> State[None]:
    """Run a leverlab experiment."""
    context = FlowRunContext.get()
    assert context and context.flow_run
    due = context.flow_run.expected_start_time
    if context.flow_run.auto_scheduled and due and datetime.now(UTC) - due > MISSED:
        return Cancelled(message="Its time passed while nothing was serving it.")
    os.chdir(os.environ[FOLDER])
    threading.Thread(target=end_with, args=[int(os.environ[OWNER])], daemon=True).start()
    form = {"spec": quoted(spec), "lever": lever or None, "k": k, "budget_usd": budget_usd, "confirm": "false"}
    try:
        plans, results = run(
            [*(f"{key}={value}" for key, value in form.items() if value is not None), *(overrides or ())]
        )
    except (InputError, IncompleteError) as error:
        return Failed(message=str(error))
    state = final_state(results[0])
    return Failed(message=f"fail_on: {state.message}") if exit_status(plans, results) == Exit.GATE_FAILED else state


def end_with(owner: int) -> None:
    try:
        psutil.Process(owner).wait()
    finally:
        os.kill(os.getpid(), signal.SIGTERM)
