"""The agent called a tool."""

from collections.abc import Sequence
from typing import get_args

from conf.schema import Block, Text
from pipelines.agents import Agent
from pipelines.errors import InputError
from pipelines.graders.kinds.counting import Counting, check_pattern, matches
from pipelines.plan.grader import Grade, Submission
from pipelines.spec.conversion import suggestion
from scorers.calls import ToolCall, ToolKind


class Wanted(Block, frozen=True):
    tool: Text
    pattern: Text | None = None

    def __str__(self) -> str:
        return f"{self.tool} with {self.pattern}" if self.pattern else self.tool

    def fits(self, call: ToolCall) -> bool:
        is_tool = self.tool == (call.kind if self.tool in get_args(ToolKind) else call.tool)
        return is_tool and (not self.pattern or next(matches(self.pattern, call.input), None) is not None)

    def check(self, agents: Sequence[Agent]) -> None:
        check_pattern(self.pattern or "")
        for agent in (agent for agent in agents if not agent.shows(self.tool)):
            known = agent.tool_names
            mend = suggestion(self.tool, known) if known else "Use kind match, with target transcript."
            raise InputError(f"{agent.cli} has no tool {self.tool!r} whose calls can be seen. {mend}")


class Tool(Counting, kw_only=True, frozen=True):
    tool: Text
    pattern: Text | None
    before: Text | Wanted | None

    @property
    def wanted(self) -> Wanted:
        return Wanted(self.tool, self.pattern)

    @property
    def later(self) -> Wanted | None:
        return Wanted(self.before) if isinstance(self.before, str) else self.before

    @property
    def rule(self) -> str:
        return f"Calls of {self.wanted}{f' before the first of {self.later}' if self.later else ''}: {self.bounds}"

    def check(self, agents: Sequence[Agent]) -> None:
        super().check(agents)
        for wanted in filter(None, (self.wanted, self.later)):
            wanted.check(agents)

    def grade(self, submission: Submission) -> Grade:
        found: list[str] = []
        for call in submission.calls():
            if self.later and self.later.fits(call):
                break
            found += [call.input[:200]] if self.wanted.fits(call) else []
        else:
            if self.later and self.least:
                return Grade(False, f"It never called {self.later}.")
        return self.graded(len(found), *found[:1])
