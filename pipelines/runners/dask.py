"""Runs trials on a Dask cluster. Its workers share no disk with this machine, and use their own logins."""

import contextlib
import io
import socket
import time
from collections.abc import Callable
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from pipelines.benches.base import Bench, TrialError, trial_folder
from pipelines.errors import InputError
from pipelines.files import empty_folder, unpack
from pipelines.orchestration.server import Address
from pipelines.plan import Findings, Job
from pipelines.runners import Runner
from pipelines.workspaces.slots import Stopped
from scorers.trial import Trial

if TYPE_CHECKING:
    from pipelines.runners.dask_worker import Ticket

CONNECT_SECONDS = 10
NO_WORKER_SECONDS = 120


class DaskRunner(Runner):
    """Prefect must not be imported before its server is known, so the cluster is first called in `check_cases`."""

    def __init__(self, bench: Bench[Any, Any]) -> None:
        super().__init__(bench)
        if not find_spec("prefect_dask"):
            raise InputError("runner=dask needs the dask extra. In leverlab's folder, run: pip install '.[dask]'")
        self.address = bench.plan.spec.runner.address or ""
        self.open = contextlib.ExitStack()

    def server_host(self) -> str:
        """This machine's address as the cluster sees it."""
        try:
            scheduler = urlsplit(self.address if "://" in self.address else f"tcp://{self.address}")
            with socket.socket() as connection:
                connection.settimeout(CONNECT_SECONDS)
                connection.connect((scheduler.hostname or "", scheduler.port or 0))
                return str(connection.getsockname()[0])
        except (OSError, ValueError):
            raise InputError(
                f"no Dask scheduler answers at runner.address ({self.address or 'not set'}). "
                "Start one with `dask scheduler`, and set runner.address=tcp://HOST:PORT."
            ) from None

    @cached_property
    def client(self) -> Any:
        from prefect_dask.client import PrefectDaskClient

        return self.open.enter_context(PrefectDaskClient(self.address, set_as_default=False, timeout=CONNECT_SECONDS))

    @cached_property
    def ticket(self) -> "Ticket":
        """Leaves the plan, its inputs and its repositories with the cluster, for each worker to fetch once."""
        from distributed import Variable

        from pipelines.runners.dask_worker import Ticket, shipment

        ticket = Ticket(self.client.id)
        # A task, not scattered data, so that the scheduler can make it again when the worker that holds it dies.
        Variable(ticket.caller, self.client).set(self.client.submit(bytes, shipment(self.bench), pure=False))
        return ticket

    def on_workers(self, function: Callable[..., Any], *arguments: object, every: bool = True) -> list[Any]:
        workers = list(self.client.nthreads())
        if not workers:
            raise InputError(f"the Dask cluster has no worker. Start one with `dask worker {self.address}`.")
        calls = {
            worker: self.client.submit(function, *arguments, workers=[worker], allow_other_workers=True, pure=False)
            for worker in (workers if every else workers[:1])
        }
        answers = []
        for worker, call in calls.items():
            try:
                answers.append(self.awaited(call))
            except Stopped:
                raise
            except Exception as error:
                mend = "" if isinstance(error, InputError) else " Install this version of leverlab[dask] there."
                raise InputError(f"on the Dask worker {worker}: {error}{mend}") from None
        return answers

    def check_tools(self) -> None:
        self.server_host()

    def check_cases(self) -> Findings:
        from pipelines.runners import dask_worker

        cautions = [text for texts in self.on_workers(dask_worker.check_tools, self.ticket) for text in texts]
        findings: Findings = (
            self.bench.plan.findings or self.on_workers(dask_worker.check_cases, self.ticket, every=False)[0]
        )
        findings.cautions = list(dict.fromkeys([*cautions, *findings.cautions]))
        return findings

    def check_server(self, address: Address) -> None:
        from pipelines.runners.dask_worker import reaches

        if not all(self.on_workers(reaches, address)):
            raise InputError(
                f"a Dask worker cannot reach the Prefect server at {address.url}. Give runner.address as the workers "
                "know it, not as localhost; or set PREFECT_API_URL to a server that they can reach."
            )

    def attempt(self, results: Path, job: Job) -> Trial:
        from pipelines.orchestration.tasks import started
        from pipelines.runners.dask_worker import remote_trial

        findings = self.bench.plan.findings or Findings()
        generated = Findings(generated={job.case_id: findings.generated.get(job.case_id, [])})
        try:
            returned = self.awaited(self.client.submit(remote_trial, job, self.ticket, generated, pure=False))
        except Stopped:
            raise
        except Exception as error:  # the cluster's, since the worker sends back all that a trial raises
            detail = f"the Dask cluster failed: {error!r}"
            lost = Trial(case_id=job.case_id, arm=job.arm, trial=job.round, status="error", detail=detail)
            raise TrialError(lost, retry=self.client.status == "running") from error
        started.add(4 if returned.trial.status != "error" else 2)
        if returned.files:
            unpack(io.BytesIO(returned.files), empty_folder(results / trial_folder(job)))
        trial: Trial = returned.trial
        if trial.status == "error":
            raise TrialError(trial, returned.retry)
        return trial

    def awaited(self, future: Any) -> Any:
        had_workers_at = time.monotonic()
        while not self.bench.supervisor.stopping.is_set() or future.done():
            with contextlib.suppress(TimeoutError):
                return future.result(timeout=0.5)
            if self.client.nthreads():
                had_workers_at = time.monotonic()
            elif time.monotonic() - had_workers_at > NO_WORKER_SECONDS:
                future.cancel()
                raise ConnectionError(f"it has had no worker for {NO_WORKER_SECONDS} s")
        self.client.close()  # the workers see that, and end their agents
        raise Stopped

    def close(self) -> None:
        self.open.close()
