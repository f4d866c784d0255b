"""What a CLI's events add up to: how the run ended, what it spent, and what it did."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar, NamedTuple

from pipelines.agents.base import AgentRun
from pipelines.agents.calls import typed
from pipelines.agents.events import Json, events
from pipelines.agents.pricing import Tokens, list_price
from pipelines.system.supervisor import Finished, tail
from scorers.calls import ToolCall, ToolKind
from scorers.trial import Status

MOST_DENIALS = 20
LONGEST_DETAIL = 500

# These are matched only against a provider's error, never against what the agent said.
OVERFLOW = re.compile(
    r"prompt.is.too.long|context.(window|length|limit)|maximum number of tokens|input is too long|request.too.large",
    re.I,
)
REFUSAL = re.compile(r"(usage|content|cyber).polic|content.filter|invalid.prompt|flagged|response was blocked", re.I)
EXHAUSTED = re.compile(
    r"usage.limit|insufficient.quota|quota exceeded\. check|credit balance|daily quota|exhausted your", re.I
)
# A refresh token that was "already used" went to a parallel trial, whose new one the next attempt will find.
LOGGED_OUT = re.compile(r"api.key (is )?(not valid|missing|expired)|^(?!.*already used).*(sign|log) in again", re.I)
NO_MODEL = re.compile(r"model.{0,80}(not.found|does not exist|not supported)", re.I)
# How programs complain of the sandbox's walls.
BLOCKED = re.compile(
    r"^.*([:\]] (read-only file system|network is unreachable|could not resolve host)|failure in name resolution"
    r"|(code|getaddrinfo) (ENOTCACHED|EAI_AGAIN)|because the network was disabled).*$",
    re.I | re.M,
)


class Ending(NamedTuple):
    status: Status
    detail: str | None = None
    retry: bool = True


COMPLETED = Ending("completed")


class Account(ABC):
    """One CLI's reader of its own events. Memory stays the same however many there are."""

    login_mend: ClassVar[str]
    tools: ClassVar[dict[str, ToolKind]] = {}  # those whose calls it shows
    former_tools: ClassVar[dict[str, ToolKind]] = {}  # only in the output of older versions
    mcp_tool: ClassVar[str] = "mcp_"  # a pattern for the start of such a tool's name
    retry_sign: ClassVar[str | None] = None  # what the CLI logs to stderr before it waits for the service
    reports_usage_first: ClassVar[bool] = False  # as a turn starts, not as it finishes

    def __init__(self, skill_names: frozenset[str] = frozenset()) -> None:
        self.skill_names = skill_names
        self.started = False
        self.ending: Ending | None = None
        self.outage: str | None = None  # a failure of the service that the CLI is still retrying
        self.reply = ""
        self.turns = 0
        self.finished_turns = 0  # those whose tools have all answered
        self.activated = False
        self.skill_loaded: bool | None = None
        self.denied: list[str] = []
        self.version: str | None = None
        self.model: str | None = None
        self._story: list[str | ToolCall] = []
        self.forget_spending()

    @abstractmethod
    def take(self, event: Json) -> None: ...

    def take_record(self, event: Json) -> None:  # noqa: B027
        """A line of the file that has its turns, for a CLI whose events do not."""

    def take_end(self) -> None:  # noqa: B027
        """After the last event, tell what was left unfinished."""

    def conclude(self, code: int, stderr: str) -> None:  # noqa: B027
        """For a CLI whose exit status or stderr says more than its events."""

    def read(self, stdout: Path) -> None:
        for _ in self.narrate(stdout):
            pass

    def narrate(self, stdout: Path) -> Iterator[str | ToolCall]:
        for event in events(stdout):
            yield from self.follow(event)
        self.take_end()
        yield from self._story

    def follow(self, event: Json) -> list[str | ToolCall]:
        self.started = True
        self.take(event)
        story, self._story = self._story, []
        return story

    def tell(self, label: str, text: object) -> None:
        self._story.append(f"[{label}] {str(text).rstrip()}\n\n")

    def call(self, tool: str, arguments: Json) -> None:
        kind = (self.former_tools | self.tools).get(tool, "mcp" if re.match(self.mcp_tool, tool) else "other")
        self._story.extend(typed(kind, tool, arguments))

    def say(self, text: str) -> None:
        self.reply = text
        self.tell("agent", text)

    def hear(self, output: Json, *, failed: bool) -> None:
        """A tool's answer."""
        self.tell("failed" if failed else "result", output)
        if blocked := BLOCKED.search(str(output)[-2000:]):
            self.deny("sandbox:", blocked[0].strip())

    def deny(self, tool: str, request: object) -> None:
        if len(self.denied) < MOST_DENIALS and (call := f"{tool} {request}"[:200]) not in self.denied:
            self.denied.append(call)

    def use_skill(self, name: str) -> None:
        self.activated |= name.rpartition(":")[2].lstrip("/") in self.skill_names

    def names_skill(self, text: object) -> bool:
        return any(f"/{name}/SKILL.md" in str(text) for name in self.skill_names)

    def read_file(self, request: Json) -> None:
        """Opening the skill's text by hand is using it too."""
        self.activated |= self.names_skill(request)

    def forget_spending(self) -> None:
        """Call before counting from a fuller source."""
        self.tokens: Tokens | None = None
        self.cost: float | None = 0.0
        self.estimated = False

    def spend(self, model: str | None, tokens: Tokens, *, cost: float | None = None, requests: int = 1) -> None:
        self.tokens = tokens + (self.tokens or Tokens())
        if cost is None and tokens != Tokens():
            self.estimated = True
            cost = list_price(model, tokens, max(1, requests))
            self.cost = None if cost is None else self.cost
        if self.cost is not None:
            self.cost += cost or 0

    def fail(self, message: str, status: int = 0, codes: str = "") -> None:
        """End on a provider's error, given its HTTP status and any error codes. Some are the agent's own doing."""
        self.tell("error", message)
        signs, message = f"{codes} {message}", message.strip()[:LONGEST_DETAIL]
        transient = status == 429 or status >= 500
        if not transient and (status == 413 or OVERFLOW.search(signs)):
            self.ending = Ending("limit", f"the context overflowed: {message}")
        elif not transient and REFUSAL.search(signs):
            self.ending = Ending("crashed", f"the model refused: {message}")
        elif status == 402 or EXHAUSTED.search(signs):
            self.ending = Ending("error", f"the plan's limit is reached: {message}", retry=False)
        elif status in (401, 403) or LOGGED_OUT.search(signs):
            self.ending = Ending("error", f"the login failed ({message}). {self.login_mend}", retry=False)
        elif not transient and (status == 404 or NO_MODEL.search(signs)):
            mend = "Set agent.model to one that this login can use."
            self.ending = Ending("error", f"the model is unknown ({message}). {mend}", retry=False)
        else:
            self.ending = Ending("error", f"the service failed: {message}")

    def result(self, finished: Finished, stdout: Path, stderr: Path) -> AgentRun:
        status, detail, retry = self._ending(finished, stdout, stderr)
        tokens, tried = self.tokens, bool(self.skill_names)
        return AgentRun(
            status=status,
            detail=detail,
            retry=retry,
            seconds=finished.seconds,
            reply=self.reply,
            cost_usd=self.cost if tokens else None,
            cost_estimated=self.estimated and self.cost is not None,
            input_tokens=tokens.input if tokens else None,
            cached_tokens=tokens.cache_read if tokens else None,
            output_tokens=tokens.output if tokens else None,
            reasoning_tokens=tokens.reasoning if tokens else None,
            turns=self.turns or None,
            activated=self.activated if tried else None,
            skill_loaded=(self.activated or self.skill_loaded) if tried else None,
            denied=tuple(self.denied),
            cli_version=self.version,
            model=self.model,
        )

    def _ending(self, finished: Finished, stdout: Path, stderr: Path) -> Ending:
        if finished.cut_short:  # it had not failed by then, and what it says of being ended is no failure
            outcome = "once the skill had fired" if self.activated else f"after {self.turns} turns without the skill"
            return Ending("completed", f"ended {outcome}, as the case asks only whether it fires")
        complaints = tail(stderr, 8000) if stderr.exists() else ""
        if finished.timed_out or finished.stopped:
            retries = re.findall(self.retry_sign, complaints) if self.retry_sign else []
            if retries and stderr.stat().st_mtime_ns >= stdout.stat().st_mtime_ns:
                self.outage = retries[-1]
            if self.outage and not self.ending:
                self.fail(f"it was still retrying when time ran out: {self.outage}", status=503)
            if self.ending and self.ending.status == "error":
                return self.ending
            return Ending("timeout", f"still working after {finished.seconds:.0f} s")
        self.conclude(finished.code, complaints)
        last_words = f"exit status {finished.code}: {complaints[-LONGEST_DETAIL:]}".rstrip(": ")
        if self.ending:
            return self.ending
        if not self.started:
            return Ending("error", f"the CLI did not start ({last_words}). Check agent.args.", retry=finished.code < 0)
        return Ending("crashed", f"the CLI ended without a result ({last_words})")
