"""The side of `runner=dask` that runs on a worker: it keeps a bench for as long as the caller is connected."""

import io
import tarfile
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec
from distributed import Variable, get_client
from msgspec import Struct, field
from prefect import task
from prefect.cache_policies import NO_CACHE

from pipelines.benches.base import Bench, TrialError, open_bench, trial_folder
from pipelines.errors import InputError
from pipelines.files import pack, remove, unpack
from pipelines.orchestration.server import Address, Server
from pipelines.orchestration.tasks import attempt
from pipelines.plan import Findings, Job, Plan
from pipelines.workspaces.history import Checkout
from scorers.trial import Trial

WATCH_SECONDS = 0.5

benches: dict[str, Bench[Any, Any]] = {}  # by caller
benches_lock = threading.Lock()


class Ticket(Struct, frozen=True):
    caller: str  # its Dask client's id
    version: str = field(default_factory=lambda: version("leverlab"))


class Contents(Struct):
    plan: Plan
    checkouts: list[Checkout]


class Returned(Struct):
    trial: Trial
    retry: bool
    files: bytes


def shipment(bench: Bench[Any, Any]) -> bytes:
    """What a worker needs: the plan, its inputs, and each repository as its workspaces start."""
    contents = Contents(bench.plan, list(bench.checkouts()))
    archive = io.BytesIO()
    archive.write(msgspec.json.encode(contents) + b"\n")
    with tarfile.open(fileobj=archive, mode="w:gz", compresslevel=1) as tar:
        tar.add(bench.inputs, arcname="inputs")
        for number, checkout in enumerate(contents.checkouts):
            tar.add(bench.slots.template(checkout), arcname=f"templates/{number}")
    return archive.getvalue()


def bench_for(ticket: Ticket) -> Bench[Any, Any]:
    if ticket.version != version("leverlab"):
        raise InputError(f"it has leverlab {version('leverlab')}, and the caller {ticket.version}. Install the same.")
    with benches_lock:
        if ticket.caller not in benches:
            client = get_client()
            archive = io.BytesIO(Variable(ticket.caller, client).get(timeout=60).result())
            contents = msgspec.json.decode(archive.readline(), type=Contents)
            with ExitStack() as cleanup:
                bench = cleanup.enter_context(open_bench(contents.plan))
                unpack(archive, bench.inputs.parent)
                for number, checkout in enumerate(contents.checkouts):
                    bench.slots.adopt_template(checkout, bench.inputs.parent / f"templates/{number}")
                threading.Thread(
                    target=close_with_caller, args=[ticket, client, cleanup.pop_all()], daemon=True
                ).start()
            benches[ticket.caller] = bench
        return benches[ticket.caller]


def is_connected(caller: str, dask_scheduler: Any) -> bool:
    return caller in dask_scheduler.client_comms


def close_with_caller(ticket: Ticket, client: Any, cleanup: ExitStack) -> None:
    """However the caller ends, by `kill -9` too, its agents here end with it."""
    with cleanup, suppress(Exception):  # a scheduler that is gone counts as a caller that is
        while client.run_on_scheduler(is_connected, ticket.caller):
            time.sleep(WATCH_SECONDS)
        Variable(ticket.caller, client).delete()
    with benches_lock:
        del benches[ticket.caller]


def check_tools(ticket: Ticket) -> list[str]:
    return bench_for(ticket).check_tools()


def check_cases(ticket: Ticket) -> Findings:
    return bench_for(ticket).check_cases()


def reaches(address: Address) -> bool:
    return Server(address).answers(10)


def run_trial(job: Job, ticket: Ticket, findings: Findings) -> Returned:
    bench, files = bench_for(ticket), io.BytesIO()
    with benches_lock:
        bench.plan.findings = bench.plan.findings or Findings()
        bench.plan.findings.generated.update(findings.generated)
    results = Path(tempfile.mkdtemp(dir=bench.root))
    try:
        try:
            trial, retry = attempt(bench, results, job), True
            bench.recorded(job, results)
        except TrialError as error:
            trial, retry = error.trial, error.retry
        if (folder := results / trial_folder(job)).exists():
            pack(folder, files)
    finally:
        remove(results)
    return Returned(trial, retry, files.getvalue())


# Under another name than its function, which is then pickled by reference, not with this module's state.
remote_trial = task(name="trial", task_run_name="trial {job}", cache_policy=NO_CACHE)(run_trial)
