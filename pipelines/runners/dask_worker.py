"""The side of `runner=dask` that runs on a worker: it keeps a harness for as long as the caller is connected."""

import io
import tarfile
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec
from distributed import Variable, get_client
from msgspec import Struct, field
from prefect import task
from prefect.cache_policies import NO_CACHE

from pipelines.errors import InputError
from pipelines.plan import Plan, Preflight, Proof
from pipelines.runners import TrialFunction
from pipelines.server.connection import Address, Server
from pipelines.store import TrialFolders
from pipelines.system.files import pack, remove, unpack
from pipelines.trials import Harness, TrialError, open_harness
from pipelines.workspaces.history import Checkout
from scorers.trial import Trial, TrialKey

WATCH_SECONDS = 0.5

harnesses: dict[str, Harness] = {}  # by caller
running: Counter[str] = Counter()  # trials, by caller
harnesses_lock = threading.Condition()


class Ticket(Struct, frozen=True):
    caller: str  # its Dask client's id
    version: str = field(default_factory=lambda: version("leverlab"))


class Contents(Struct):
    plan: Plan
    checkouts: list[Checkout]


class Errand(Struct):
    """One trial for a worker."""

    attempt: TrialFunction
    key: TrialKey
    ticket: Ticket
    proof: Proof  # of its case


class Returned(Struct):
    trial: Trial
    retry: bool
    files: bytes


def shipment(harness: Harness) -> bytes:
    """What a worker needs: the plan, its inputs, and each repository as its workspaces start."""
    contents = Contents(harness.plan, list(harness.checkouts()))
    archive = io.BytesIO()
    archive.write(msgspec.json.encode(contents) + b"\n")
    with tarfile.open(fileobj=archive, mode="w:gz", compresslevel=1) as tar:
        tar.add(harness.inputs, arcname="inputs")
        for number, checkout in enumerate(contents.checkouts):
            tar.add(harness.slots.template(checkout), arcname=f"templates/{number}")
    return archive.getvalue()


def harness_for(ticket: Ticket) -> Harness:
    if ticket.version != version("leverlab"):
        raise InputError(f"it has leverlab {version('leverlab')}, and the caller {ticket.version}. Install the same.")
    with harnesses_lock:
        if ticket.caller not in harnesses:
            client = get_client()
            archive = io.BytesIO(Variable(ticket.caller, client).get(timeout=60).result())
            contents = msgspec.json.decode(archive.readline(), type=Contents)
            with ExitStack() as cleanup:
                harness = cleanup.enter_context(open_harness(contents.plan))
                unpack(archive, harness.inputs.parent)
                for number, checkout in enumerate(contents.checkouts):
                    harness.slots.adopt_template(checkout, harness.inputs.parent / f"templates/{number}")
                threading.Thread(
                    target=close_with_caller, args=[ticket, client, cleanup.pop_all()], daemon=True
                ).start()
            harnesses[ticket.caller] = harness
        return harnesses[ticket.caller]


def is_connected(caller: str, dask_scheduler: Any) -> bool:
    return caller in dask_scheduler.client_comms


def close_with_caller(ticket: Ticket, client: Any, cleanup: ExitStack) -> None:
    """However the caller ends, by `kill -9` too, its agents here end with it."""
    with suppress(Exception):  # a scheduler that is gone counts as a caller that is
        while client.run_on_scheduler(is_connected, ticket.caller):
            time.sleep(WATCH_SECONDS)
        Variable(ticket.caller, client).delete()
    with cleanup, harnesses_lock:
        harnesses[ticket.caller].supervisor.stop()
        harnesses_lock.wait_for(lambda: not running[ticket.caller])  # they clear up in the same folders
        del harnesses[ticket.caller]


@contextmanager
def kept_open(ticket: Ticket) -> Iterator[Harness]:
    with harnesses_lock:
        harness = harness_for(ticket)
        running[ticket.caller] += 1
    try:
        yield harness
    finally:
        with harnesses_lock:
            running[ticket.caller] -= 1
            harnesses_lock.notify_all()


def check_tools(ticket: Ticket) -> list[str]:
    return harness_for(ticket).check_tools()


def check_cases(ticket: Ticket) -> Preflight:
    return harness_for(ticket).prove()


def reaches(address: Address) -> bool:
    return Server(address).answers(10)


def run_trial(name: str, errand: Errand) -> Returned:
    with kept_open(errand.ticket) as harness:
        return attempted(harness, errand)


def attempted(harness: Harness, errand: Errand) -> Returned:
    key, files = errand.key, io.BytesIO()
    harness.plan.preflight.proofs[key.case_id] = errand.proof
    folders = TrialFolders(Path(tempfile.mkdtemp(dir=harness.root)))
    try:
        try:
            trial, retry = errand.attempt(harness, folders, key), True
            harness.recorded(key, folders)
        except TrialError as error:
            trial, retry = error.trial, error.retry
        if (folder := folders.of(key)).exists():
            pack(folder, files)
    finally:
        remove(folders.root)
    return Returned(trial, retry, files.getvalue())


# Under another name than its function, which is then pickled by reference, not with this module's state.
remote_trial = task(name="trial", task_run_name="trial {name}", cache_policy=NO_CACHE)(run_trial)
