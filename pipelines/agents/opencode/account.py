"""Reads OpenCode's events."""

import re

from pipelines.agents.account import Account
from pipelines.agents.calls import tool_kinds
from pipelines.agents.endings import COMPLETED, Ending
from pipelines.agents.events import Json
from pipelines.agents.opencode.login import OpenCodeLogin
from pipelines.agents.pricing import Tokens

DENIAL = re.compile(r"The user (rejected permission|has specified a rule)")
ENDINGS = {
    "length": Ending("limit", "the answer reached the output limit"),
    "content-filter": Ending("crashed", "the model refused"),
    "stop": COMPLETED,
}
IMPLIED_STATUS = {"ProviderAuthError": 401, "ContextOverflowError": 413}


def spend(account: Account, model: str | None, step: Json) -> None:
    usage = step["tokens"]
    read, written, thought = usage["cache"]["read"].count, usage["cache"]["write"].count, usage["reasoning"].count
    sent, output = usage["input"].count + read + written, usage["output"].count + thought
    used = Tokens(input=sent, cache_read=read, cache_write=written, output=output, reasoning=thought)
    if used != Tokens():
        account.spend(model, used, cost=step["cost"].number or None)  # it reports 0 where it knows no price


class OpenCodeAccount(Account):
    login_mend = OpenCodeLogin.mend
    retry_sign = r"stream error.*?(error\.error=.*)"
    tools = tool_kinds(
        shell="bash",
        read="read",
        edit="edit write apply_patch",
        search="grep glob",
        web="webfetch websearch",
        skill="skill",
        subagent="task",
        other="todowrite",
    )
    former_tools = tool_kinds(edit="multiedit patch", search="list", web="codesearch")
    mcp_tool = r"(?!plan_)[^_]+_"  # SERVER_TOOL

    def take(self, event: Json) -> None:
        part = event["part"]
        match event["type"].text:
            case "step_start":
                self.ending = None
            case "text":
                self.say(part["text"].text)
            case "tool_use":
                self.take_call(part["tool"].text, part["state"])
            case "step_finish" if part["reason"].text == "unknown" and not part["tokens"]["output"]:
                self.fail("the provider's answer was empty")  # its stream was cut
                self.outage = "the provider's answers were empty"
            case "step_finish":
                self.outage, self.finished_turns, self.turns = None, self.turns + 1, self.turns + 1
                spend(self, self.model, part)
                self.first_input = self.first_input or (self.tokens.input if self.tokens else None)
                self.ending = ENDINGS.get(part["reason"].text)
            case "error":
                self.take_error(event["error"]["name"].text, event["error"]["data"])

    def take_call(self, tool: str, state: Json) -> None:
        self.tell(tool, state["input"])
        self.call(tool, state["input"])
        if state["status"].text == "running":
            return
        self.hear(state["error"] or state["output"], failed=bool(state["error"]))
        if DENIAL.match(state["error"].text):
            self.deny(tool, state["input"])
        elif state["status"].text == "completed" and not state["metadata"]["exit"]:
            self.note_use(tool, state["input"], state["output"])

    def take_error(self, name: str, error: Json) -> None:
        if name == "MessageOutputLengthError":
            self.ending = ENDINGS["length"]
        elif name != "MessageAbortedError":
            status = IMPLIED_STATUS.get(name, error["statusCode"].count)
            self.fail(error["message"].text or name, status, f"{name} {error['responseBody']}")

    def conclude(self, code: int, stderr: str) -> None:
        if not self.turns and (missing := re.search(r"Model not found: [^\"]{0,200}", stderr)):
            self.fail(missing[0], 404)
        elif self.started and not (self.ending or code):
            self.ending = Ending("crashed", "it stopped at a denied tool call") if self.denied else COMPLETED
