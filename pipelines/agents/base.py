"""What every kind of agent is given, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

from msgspec import Struct

from conf.schema import AgentSpec
from pipelines.errors import InputError
from pipelines.sandboxes import Policy, Sandbox
from pipelines.system.environment import user_environment
from pipelines.system.redaction import secret_values
from pipelines.system.supervisor import NOTHING, Condition, Finished, Supervisor, tail
from scorers.calls import ToolCall
from scorers.layout import STDERR_FILE, STDOUT_FILE
from scorers.trial import Status

OPT_OUT = "To run the agent unconfined, set agent.sandbox=false."
MAX_REPLY_BYTES = 1 << 20


@dataclass(frozen=True)
class Attempt:
    """One run of an agent. No path in it names the arm."""

    prompt: str
    workspace: Path
    scratch: Path  # empty, outside the workspace, and this attempt's alone
    logs: Path  # likewise, for the raw output; the agent itself needs no access
    supervisor: Supervisor
    timeout: float
    max_turns: int | None = None
    skill: Path | None = None  # a folder named after the skill, for the agent to copy: the path itself is off limits
    unreadable: tuple[Path, ...] = ()  # may contain the folders above, which stay reachable
    env: Mapping[str, str] = field(default_factory=dict)  # over the user's, to point tools at the workspace
    seed: int = 0
    trigger_only: bool = False  # all that is asked is whether the skill fires, so it may end once that is known
    project: Sequence[str] = ()  # the names of its packages: a later release would hold the answer

    def policy(self, env: Mapping[str, str]) -> Policy:
        return Policy(
            workspace=self.workspace, scratch=self.scratch, env=env, unreadable=self.unreadable, project=self.project
        )

    def launch(
        self,
        sandbox: Sandbox,
        argv: Sequence[str],
        policy: Policy,
        stdin: Path = NOTHING,
        until: Condition | None = None,
    ) -> Finished:
        streams = {"stdin": stdin, "stdout": self.stdout, "stderr": self.stderr}
        return sandbox.run(argv, policy, self.supervisor, timeout=self.timeout, until=until, **streams)

    @property
    def stdout(self) -> Path:
        return self.logs / STDOUT_FILE

    @property
    def stderr(self) -> Path:
        return self.logs / STDERR_FILE


class AgentRun(Struct, kw_only=True):
    """How an attempt ended. Fields that share a name with one of `Trial` mean the same."""

    status: Status  # "error": the service failed, so the attempt is retried and never scored
    seconds: float
    detail: str | None = None
    retry: bool = True  # False where trying again now cannot help (a login, a subscription limit): the run ends
    reply: str = ""  # the main agent's last words
    cost_usd: float | None = None
    cost_estimated: bool = False
    input_tokens: int | None = None
    cached_tokens: int | None = None
    output_tokens: int | None = None
    reasoning_tokens: int | None = None
    turns: int | None = None
    activated: bool | None = None
    skill_loaded: bool | None = None
    denied: tuple[str, ...] = ()
    cli_version: str | None = None
    model: str | None = None


class Agent(ABC):
    """A kind of agent. One instance serves many threads, so it keeps nothing about an attempt."""

    instructions_file: ClassVar[str] = "AGENTS.md"
    installs: ClassVar[tuple[str, ...]] = ("skill", "instructions")  # the kinds of addition that it can be given
    simulated: ClassVar[bool] = False

    def __init__(self, spec: AgentSpec) -> None:
        self.spec = spec

    @property
    def cli(self) -> str:
        """Its name for the confound check."""
        return self.spec.kind

    @property
    def lever_folders(self) -> tuple[str, ...]:
        """Where in the workspace it installs a skill, if there at all. Git and the diff overlook these."""
        return ()

    @property
    def sandbox(self) -> Sandbox | None:
        """The one of leverlab's that holds its commands."""
        return None

    @property
    def tool_names(self) -> Collection[str]:
        """The kinds, and its own names, of the tools that it `shows`. MCP servers' tools are not among them."""
        return ()

    def shows(self, tool: str) -> bool:
        """Whether it has this tool, or one of this kind, and its calls of it reach the events file."""
        return tool in self.tool_names

    def answer_in(self, stdout: Path) -> str:
        """The `reply` of the run that left this raw output."""
        return tail(stdout, MAX_REPLY_BYTES)

    @property
    def user_env(self) -> dict[str, str]:
        return user_environment() | self.spec.env

    @property
    def readable(self) -> list[Path]:
        return [Path(path).expanduser().absolute() for path in self.spec.readable]

    @property
    def writable(self) -> list[Path]:
        return [Path(path).expanduser().absolute() for path in self.spec.writable]

    def policy(self, attempt: Attempt, env: Mapping[str, str]) -> Policy:
        """The attempt's, opened as far as the agent block says."""
        return replace(attempt.policy(env), network=self.spec.network, readable=self.readable, writable=self.writable)

    def check_sandbox(self) -> None:
        for key, paths in (("readable", self.readable), ("writable", self.writable)):
            if missing := [path for path in paths if not path.exists()]:
                raise InputError(f"agent.{key}: {missing[0]} does not exist. Create it, or take it off the list.")
        if self.sandbox and (fault := self.sandbox.fault()):
            raise InputError(f"{fault} {OPT_OUT}")

    def describe(self) -> str:
        """For `doctor`, once `check` has passed."""
        return "it can be started"

    def secrets(self) -> list[str]:
        """Values to keep out of stored logs."""
        given = self.user_env | self.spec.options
        return secret_values({name: value for name, value in given.items() if isinstance(value, str)})

    @abstractmethod
    def check(self, *, max_turns: int | None, needs_cost: bool) -> list[str]:
        """Raise `InputError` unless it can run here with these needs; return cautions. Spends nothing."""

    @abstractmethod
    def run(self, attempt: Attempt) -> AgentRun:
        """Install the attempt's skill, if any, and work on the prompt in the workspace."""

    @abstractmethod
    def ask(self, attempt: Attempt, schema: dict[str, Any]) -> AgentRun:
        """Answer the prompt with no tools. The `reply` should be JSON that fits the schema, but may not be."""

    def run_confined(self, argv: Sequence[str], attempt: Attempt) -> Finished | None:
        """Run a command as the agent's own would run, output to `attempt.stdout`. None where there is no sandbox."""
        return None

    def transcript(self, stdout: Path) -> Iterator[str | ToolCall] | None:
        """The raw output as pieces of readable text, and its tool calls. None where it is readable as it stands."""
        return None
