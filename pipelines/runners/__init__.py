"""Where trials run. A kind is one module here and one file in `conf/runner/`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hydra.utils import get_class

from pipelines.plan import Preflight
from pipelines.server.connection import LOOPBACK, Address
from pipelines.store import TrialFolders
from pipelines.trials import Harness
from scorers.trial import Trial, TrialKey

TrialFunction = Callable[[Harness, TrialFolders, TrialKey], Trial]


class Runner(ABC):
    def __init__(self, harness: Harness) -> None:
        self.harness = harness

    @abstractmethod
    def check_tools(self) -> None:
        """Raise `InputError` for what can be seen to be missing at once, before a Prefect server is started."""

    @abstractmethod
    def check_cases(self) -> Preflight:
        """The rest of the checks before spending. A resumed plan has been through them."""

    @abstractmethod
    def run(self, attempt: TrialFunction, folders: TrialFolders, key: TrialKey) -> Trial:
        """Call `attempt`, and leave the trial's files in `folders`. Called from many threads."""

    def server_host(self) -> str:
        """Where a Prefect server must listen for the trials' tasks to reach it."""
        return LOOPBACK

    def check_server(self, address: Address) -> None:
        return

    def close(self) -> None:
        return


@contextmanager
def open_runner(harness: Harness) -> Iterator[Runner]:
    runner: Runner = get_class(harness.plan.spec.runner._target_)(harness)
    try:
        yield runner
    finally:
        runner.close()
