"""Shows a run's progress on the terminal and in Prefect, and sees that Prefect keeps up with it.

Prefect is never the record, so a server that fails here costs nothing but the display.
"""

import contextlib
import time
from collections.abc import Iterator
from typing import Any

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import ArtifactCreate, ArtifactUpdate
from prefect.context import FlowRunContext

from pipelines.dispatch.dispatcher import Dispatcher, Watcher
from pipelines.server.connection import is_temporary
from pipelines.server.flows import SERVER_FAILURES
from pipelines.server.report_links import report_link
from pipelines.server.tasks import task_runs
from reports.markdown import summary
from reports.terminal import Progress
from scorers.layout import EXPERIMENTS
from scorers.result import Result

UPDATE_SECONDS = 2.0
MAX_BACKLOG = 2000  # task runs; the server queues 10,000 events, three for each, and drops the rest
STALL_SECONDS = 10.0
FINAL = ["COMPLETED", "FAILED", "CRASHED", "CANCELLED"]


class Display:
    def __init__(self, dispatcher: Dispatcher) -> None:
        context = FlowRunContext.get()
        assert context and context.flow_run
        self.dispatcher, self.flow_run = dispatcher, context.flow_run.id
        self.client: SyncPrefectClient = context.client  # type: ignore[assignment]
        self.started_before = task_runs.count
        self.lost = 0

    def artifact(self, kind: str, data: Any, description: str) -> Any:
        with contextlib.suppress(*SERVER_FAILURES):
            artifact = ArtifactCreate(type=kind, data=data, description=description, flow_run_id=self.flow_run)
            return self.client.create_artifact(artifact).id
        return None

    @contextlib.contextmanager
    def stage(self, label: str, total: int) -> Iterator[Watcher]:
        artifact, shown_at, latest = self.artifact("progress", 0.0, label), time.monotonic(), label
        marked = "simulated " if self.dispatcher.harness.plan.simulated else ""

        def show(percent: float) -> None:
            with contextlib.suppress(*SERVER_FAILURES):
                if artifact:
                    self.client.update_artifact(artifact, ArtifactUpdate(data=percent, description=latest))

        def watcher(done: int, spent_usd: float | None) -> None:
            nonlocal shown_at, latest
            whole = max(total, done)  # old trials may be dropped, and then run after all
            progress.update(done, spent_usd, whole)
            latest = f"{done} of {whole} {marked}{label}" + (f", ${spent_usd:.2f} spent" if spent_usd else "")
            if time.monotonic() - shown_at > UPDATE_SECONDS:
                show(100 * done / whole)
                self.wait_for_server(MAX_BACKLOG)
                shown_at = time.monotonic()

        with Progress(total, self.dispatcher.harness.plan.name, unit=f"{marked}{label}") as progress:
            self.dispatcher.tell = progress.note
            yield watcher
        if not self.dispatcher.stopped:
            show(100.0)

    def conclude(self, result: Result) -> None:
        experiment = self.dispatcher.experiment
        link = f"[Open the report]({report_link(experiment.report_file, experiment.out / EXPERIMENTS)})"
        self.artifact("markdown", f"{link}\n\n{summary(result)}", f"Summary of {result.id}")
        if is_temporary():
            self.wait_for_server(backlog=0)

    def wait_for_server(self, backlog: int) -> None:
        """Until at most `backlog` task runs are unrecorded. Those that it has stopped catching up on are lost."""
        wanted = {
            "flow_runs": {"id": {"any_": [str(self.flow_run)]}},
            "task_runs": {"state": {"type": {"any_": FINAL}}},
        }
        expected, recorded, moved_at = task_runs.count - self.started_before, 0, time.monotonic()
        with contextlib.suppress(*SERVER_FAILURES):
            while expected - self.lost - recorded > backlog:
                if (count := self.client.request("POST", "/task_runs/count", json=wanted).json()) > recorded:
                    recorded, moved_at = count, time.monotonic()
                elif time.monotonic() - moved_at > STALL_SECONDS:
                    self.lost = expected - recorded
                else:
                    time.sleep(0.05)
