"""The one way in which agents, checks and graders run a command."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple

from pipelines.system.paths import upwards
from pipelines.system.supervisor import NOTHING, Condition, Finished, Supervisor


@dataclass(frozen=True, kw_only=True)
class Policy:
    """What a command may reach."""

    workspace: Path  # it may write here and in `scratch`
    dir: str = "."  # in the workspace: where it starts
    scratch: Path  # keeps what it writes to /tmp, HOME and the caches, for the next command that is given this folder
    env: Mapping[str, str]
    network: bool = False  # else it has a loopback of its own
    readable: Sequence[Path] = ()  # stay in view, though HOME and the temporary folders are hidden
    writable: Sequence[Path] = ()
    unreadable: Sequence[Path] = ()  # could give the answer away; may contain the folders above, which stay reachable
    private: Sequence[Path] = ()  # the user's logins and settings, beside those in the usual places
    programs: Sequence[Path] = ()  # stay runnable wherever they are installed
    mentioned: Sequence[str] = ()  # arguments, any of which may name a file that a program needs
    project: Sequence[str] = ()  # the names of its packages, whose releases outside the workspace are hidden
    open_view: bool = False  # it may read all but `unreadable` and the logins; for code that the user wrote

    @property
    def cwd(self) -> Path:
        return self.workspace / self.dir

    @property
    def folders(self) -> list[Path]:
        """From where it starts up to the workspace."""
        return [self.workspace / folder for folder in upwards(self.dir)]


class Invocation(NamedTuple):
    argv: Sequence[str]
    env: Mapping[str, str]


class Sandbox(ABC):
    isolates: ClassVar[bool] = False  # whether two commands at once each have their own loopback and /tmp

    @abstractmethod
    def fault(self) -> str | None:
        """Why it does not work on this machine, and the mend."""

    @abstractmethod
    def command(self, argv: Sequence[str], policy: Policy) -> Invocation:
        """What to start, for `argv` to run under the policy."""

    def run(
        self,
        argv: Sequence[str],
        policy: Policy,
        supervisor: Supervisor,
        *,
        timeout: float,
        stdout: Path,
        stderr: Path | None = None,
        stdin: Path = NOTHING,
        until: Condition | None = None,
    ) -> Finished:
        wrapped, env = self.command(argv, policy)
        return supervisor.run(
            wrapped,
            cwd=policy.cwd,
            env=env,
            timeout=timeout,
            stdout=stdout,
            stderr=stderr,
            stdin=stdin,
            until=until,
        )


class Unconfined(Sandbox):
    """No sandbox: the command has all of the user's rights."""

    def fault(self) -> None:
        return None

    def command(self, argv: Sequence[str], policy: Policy) -> Invocation:
        return Invocation(argv, policy.env)
