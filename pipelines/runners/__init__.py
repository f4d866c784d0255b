"""Where trials run. A kind is one module here and one file in `conf/runner/`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hydra.utils import get_class

from pipelines.benches.base import Bench
from pipelines.orchestration.server import LOOPBACK, Address
from pipelines.plan import Findings, Job
from scorers.trial import Trial


class Runner(ABC):
    def __init__(self, bench: Bench[Any, Any]) -> None:
        self.bench = bench

    @abstractmethod
    def check_tools(self) -> None:
        """Raise `InputError` for what can be seen to be missing at once, before a Prefect server is started."""

    @abstractmethod
    def check_cases(self) -> Findings:
        """The rest of the checks before spending. A resumed plan has its findings already."""

    @abstractmethod
    def attempt(self, results: Path, job: Job) -> Trial:
        """Provision, run and score, with the trial's files left under `results`. Called from many threads."""

    def server_host(self) -> str:
        """Where a Prefect server must listen for the trials' tasks to reach it."""
        return LOOPBACK

    def check_server(self, address: Address) -> None:
        return

    def close(self) -> None:
        return


@contextmanager
def open_runner(bench: Bench[Any, Any]) -> Iterator[Runner]:
    runner: Runner = get_class(bench.plan.spec.runner._target_)(bench)
    try:
        yield runner
    finally:
        runner.close()
