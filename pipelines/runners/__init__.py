"""Where trials run. A kind is one module here and one file in `conf/runner/`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hydra.utils import get_class

from pipelines.benches.base import Bench
from pipelines.plan import Findings, Job
from scorers.trial import Trial


class Runner(ABC):
    def __init__(self, bench: Bench[Any, Any]) -> None:
        self.bench = bench

    @abstractmethod
    def check_tools(self) -> list[str]:
        """`Bench.check_tools`, on every machine that will run trials."""

    @abstractmethod
    def check_cases(self) -> Findings:
        """`Bench.check_cases`, on one of them."""

    @abstractmethod
    def attempt(self, results: Path, job: Job) -> Trial:
        """Provision, run and score, with the trial's files left under `results`. Called from many threads."""

    def close(self) -> None:
        return


@contextmanager
def open_runner(bench: Bench[Any, Any]) -> Iterator[Runner]:
    runner: Runner = get_class(bench.plan.spec.runner._target_)(bench)
    try:
        yield runner
    finally:
        runner.close()
