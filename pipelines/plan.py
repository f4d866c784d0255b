"""An experiment with everything pinned down. It is stored before the first trial, and a resume runs from it alone."""

from typing import Any, Literal

from msgspec import Struct

from conf.schema import AgentSpec, CaseSpec, Spec
from pipelines.agents import make_agent
from pipelines.workspaces.history import Checkout, Withheld
from scorers.design import Design


class Input(Struct, frozen=True):
    """Something of the user's that trials need. It is copied once, so that later edits cannot reach them."""

    kind: Literal["skill", "folder", "file", "worktree"]
    source: str
    sha256: str | None = None  # of the copy


class Call(Struct, kw_only=True, frozen=True):
    """Code that an arm calls in place of an agent: a function, a command, or else `task.run`."""

    folder: str  # where it runs: relative to the checkout if there is one
    checkout: Checkout | None = None
    file: str | None = None  # relative to the folder
    function: str | None = None
    argv: tuple[str, ...] = ()
    fingerprint: str | None = None  # of code that runs where the user keeps it


class Arm(Struct, kw_only=True, frozen=True):
    name: str
    setting: dict[str, str]  # what the lever set, in words for the report
    agent: AgentSpec | None = None
    skill: str | None = None  # this and the next name an input
    instructions: str | None = None
    call: Call | None = None


class Findings(Struct, kw_only=True):
    """What the checks before spending showed."""

    cautions: list[str] = []
    passing_at_base: list[str] = []
    generated: dict[str, list[str]] = {}  # by case: paths that the checks make


class Plan(Struct, kw_only=True):
    schema: int = 1
    spec: Spec  # with name, primary and seed filled in
    spec_file: str
    arms: list[Arm]  # the baseline first
    cases: list[CaseSpec]  # with the task's keys filled in: `repo` a local path, `base` a commit, `hidden` an input
    inputs: dict[str, Input]
    withheld: Withheld
    arguments: list[str]  # as typed, to repeat the run
    findings: Findings | None = None
    started_at: str = ""
    sweep_id: str | None = None
    versions: dict[str, Any] = {}

    @property
    def agents(self) -> list[AgentSpec]:
        """Those that will be paid, the judge too."""
        return [agent for agent in (*(arm.agent for arm in self.arms), self.spec.judge) if agent]

    @property
    def simulated(self) -> bool:
        return any(make_agent(agent).simulated for agent in self.agents)

    def design(self) -> Design:
        spec = self.spec
        return Design(
            cases=[case.id for case in self.cases],
            baseline=self.arms[0].name,
            candidates=[arm.name for arm in self.arms[1:]],
            k=spec.k,
            stop=spec.stop,
            primary=spec.primary or "passed",
            margin=spec.margin,
            seed=spec.seed or 0,
            direction=self.cases[0].direction,
            lever=spec.lever.kind,
            should_activate={case.id: case.should_activate for case in self.cases if case.should_activate is not None},
            passing_at_base=self.findings.passing_at_base if self.findings else (),
        )


class Job(Struct, frozen=True):
    """One trial to run."""

    case_id: str
    arm: str
    round: int

    def __str__(self) -> str:
        return f"{self.case_id} · {self.arm} · {self.round}"
