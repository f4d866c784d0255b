"""Reads Codex's events."""

import re
import shlex
from collections.abc import Sequence
from contextlib import suppress

from pipelines.agents.account import Account
from pipelines.agents.calls import tool_kinds
from pipelines.agents.codex.login import CodexLogin
from pipelines.agents.endings import COMPLETED
from pipelines.agents.events import Json
from pipelines.agents.pricing import Tokens
from pipelines.agents.watching import Watch


def tokens(usage: Json) -> Tokens:
    return Tokens(
        input=usage["input_tokens"].count,
        cache_read=usage["cached_input_tokens"].count,
        cache_write=usage["cache_write_input_tokens"].count,
        output=usage["output_tokens"].count,
        reasoning=usage["reasoning_output_tokens"].count,
    )


def new_total(record: Json, total: Tokens) -> Tokens | None:
    """A rollout's running total, where it has grown. That marks the end of a turn: one response and its tools."""
    usage = record["payload"]["info"]["total_token_usage"]
    return tokens(usage) if usage and tokens(usage) != total else None


def is_search(item: Json) -> bool:
    """Its query is known only at its end. Any other call is told as it starts."""
    return item["type"].text == "web_search"


def unwrapped(command: str) -> str:
    """What the model wrote, out of `bash -lc '…'`."""
    with suppress(ValueError):
        if len(words := shlex.split(command)) == 3 and words[1] in ("-c", "-lc"):
            return words[2]
    return command


class CodexAccount(Account):
    login_mend = CodexLogin.mend
    tools = tool_kinds(
        shell="exec_command",
        edit="apply_patch",
        web="web_search",
        subagent="spawn_agent",
        other="wait send_input close_agent",
    )
    mcp_tool = "mcp__"

    def __init__(self, watches: Sequence[Watch] = ()) -> None:
        super().__init__(watches)
        self.running: dict[str, Json] = {}
        self.recorded = Tokens()

    def take(self, event: Json) -> None:
        match event["type"].text:
            case "item.started":
                self.outage = None
                self.running[event["item"]["id"].text] = event["item"]
                if not is_search(event["item"]):
                    self.take_call(event["item"])
            case "item.completed" if "bypass-hook-trust" in event["item"]["message"].text:
                pass  # about our own flag
            case "item.completed":
                self.outage = None
                self.take_item(event["item"])
                if not self.running.pop(event["item"]["id"].text, None) or is_search(event["item"]):
                    self.take_call(event["item"])
            case "error":
                self.outage = event["message"].text
            case "turn.completed":
                self.ending = COMPLETED
                self.spend(self.model, tokens(event["usage"]))
            case "turn.failed":
                message = event["error"]["message"].text
                status = re.search(r"status:? (\d{3})\b", message)
                self.fail(message, int(status[1]) if status else 0)

    def take_record(self, event: Json) -> None:
        if total := new_total(event, self.recorded):
            self.recorded = total
            self.finished_turns += 1

    def take_end(self) -> None:
        for item in self.running.values():
            self.tell("unfinished", item["command"] or item)
            if is_search(item):
                self.take_call(item)

    def take_call(self, item: Json) -> None:
        """Its events name kinds of item, where the others name the tool that the model called."""
        match item["type"].text:
            case "command_execution":
                self.call("exec_command", Json({"command": unwrapped(item["command"].text)}))
            case "file_change":
                for change in item["changes"]:
                    self.call("apply_patch", change)
            case "web_search":
                self.call("web_search", item)
            case "mcp_tool_call":
                self.call(tool := f"mcp__{item['server']}__{item['tool']}", item["arguments"])
                self.note_use(tool, item["arguments"])
            case "collab_tool_call":
                self.call(item["tool"].text, item)

    def take_item(self, item: Json) -> None:
        kind = item["type"].text
        if kind == "agent_message":
            self.say(item["text"].text)
        elif kind == "command_execution":
            self.tell("shell", item["command"])
            self.hear(item["aggregated_output"], failed=bool(item["exit_code"]))
            output = item["aggregated_output"].text
            if not item["exit_code"] or output.startswith("---"):  # a later step of the command may have failed
                self.note_use("exec_command", item["command"], output)
        else:
            self.tell(f"{kind} {item['status']}".strip(), item["changes"] or item["text"] or item["message"] or item)
        if item["status"].text == "declined":
            self.deny(kind, item["command"] or item["changes"])
