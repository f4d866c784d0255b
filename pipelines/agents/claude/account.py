"""Reads Claude Code's events."""

from datetime import UTC, datetime

from pipelines.agents.account import COMPLETED, Account, Ending
from pipelines.agents.calls import tool_kinds
from pipelines.agents.claude.login import ClaudeLogin
from pipelines.agents.events import Json
from pipelines.agents.pricing import Tokens

OWN_LIMITS = ("max_turns", "budget_exhausted", "prompt_too_long", "blocking_limit", "rapid_refill_breaker")


class ClaudeAccount(Account):
    login_mend = ClaudeLogin.mend
    tools = tool_kinds(
        shell="Bash Monitor",
        read="Read",
        edit="Edit Write NotebookEdit",
        search="Grep Glob",
        web="WebFetch WebSearch",
        skill="Skill",
        subagent="Agent",
        other="CronCreate CronDelete CronList ExitWorktree ReportFindings ScheduleWakeup TaskCreate TaskGet TaskList "
        "TaskStop TaskUpdate ToolSearch Workflow",
    )
    former_tools = tool_kinds(shell="PowerShell", edit="MultiEdit", subagent="Task")
    mcp_tool = "mcp__"
    reports_usage_first = True
    error_code = ""
    resets = ""

    def __init__(self, skill_names: frozenset[str] = frozenset()) -> None:
        super().__init__(skill_names)
        self.calls: dict[str, Json] = {}
        self.last_response: dict[bool, str] = {}  # of the main agent, and of any subagent

    def take(self, event: Json) -> None:
        match event["type"].text, event["subtype"].text:
            case "system", "init":
                self.version, self.model = event["claude_code_version"].text or None, event["model"].text or None
                self.skill_loaded = any(
                    name.text in self.skill_names for name in [*event["skills"], *event["slash_commands"]]
                )
            case "system", "api_retry":
                self.outage = f"{event['error']} {event['error_status']}"
            case "rate_limit_event", _:
                if 0 < (moment := event["rate_limit_info"]["resetsAt"].number) < 1e10:
                    self.resets = f" (it resets at {datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M} UTC)"
            case "assistant", _ if event["error"]:
                self.error_code = event["error"].text
            case "assistant", _:
                self.take_message(event["message"], main=not event["parent_tool_use_id"])
            case "user", _:
                for block in event["message"]["content"]:
                    self.take_tool_result(block)
            case "result", _:
                self.take_totals(event)
                self.take_ending(event)

    def take_message(self, message: Json, *, main: bool) -> None:
        self.outage = self.ending = None
        if message["id"].text != self.last_response.get(main):  # each block of one response repeats its usage
            self.last_response[main] = message["id"].text
            if main:  # a tool may answer while the response still streams, so only the next one marks a turn's end
                self.finished_turns, self.turns = self.turns, self.turns + 1
            usage = message["usage"]
            read, written = usage["cache_read_input_tokens"].count, usage["cache_creation_input_tokens"].count
            sent, output = usage["input_tokens"].count + read + written, usage["output_tokens"].count
            self.spend(message["model"].text, Tokens(input=sent, cache_read=read, cache_write=written, output=output))
        if main and not message["model"].text.startswith("<"):
            self.model = message["model"].text or self.model
        for block in message["content"]:
            if block["type"].text == "text" and main:
                self.say(block["text"].text)
            elif block["type"].text == "text":
                self.tell("subagent", block["text"])
            elif block["type"].text == "tool_use":
                self.tell(block["name"].text, block["input"])
                self.call(block["name"].text, block["input"])
                if any(name in str(block["input"]) for name in self.skill_names):
                    self.calls[block["id"].text] = block

    def take_tool_result(self, block: Json) -> None:
        if block["type"].text != "tool_result":
            return
        self.hear(block["content"], failed=bool(block["is_error"]))
        call = self.calls.pop(block["tool_use_id"].text, Json())
        if not block["is_error"]:
            self.use_skill(call["input"]["skill"].text)
            self.read_file(call["input"])

    def take_totals(self, result: Json) -> None:
        """These are cumulative, and unlike `usage` they include subagents."""
        if result["modelUsage"]:  # empty when it was ended during its first response
            self.forget_spending()
        for model, usage in result["modelUsage"].items():
            read, written = usage["cacheReadInputTokens"].count, usage["cacheCreationInputTokens"].count
            tokens = Tokens(
                input=usage["inputTokens"].count + read + written,
                cache_read=read,
                cache_write=written,
                output=usage["outputTokens"].count,
                reasoning=usage["thinkingTokens"].count,
            )
            guessed = usage["costBasis"].text == "unknown"
            self.spend(model, tokens, cost=None if guessed else usage["costUSD"].number, requests=self.turns)
        for denial in result["permission_denials"]:
            self.deny(denial["tool_name"].text, denial["tool_input"])

    def take_ending(self, result: Json) -> None:
        reason, code = result["terminal_reason"].text, result["api_error"].text
        message = result["result"].text or "; ".join(error.text for error in result["errors"]) or reason
        if result["stop_reason"].text == "refusal":
            self.ending = Ending("crashed", f"the model refused: {message}")
        elif reason.startswith("aborted"):
            return
        elif not result["is_error"]:
            self.ending, self.reply = COMPLETED, str(result["structured_output"]) or result["result"].text
        elif reason in OWN_LIMITS or self.error_code == "max_output_tokens":
            self.ending = Ending("limit", message)
        elif reason in ("api_error", "model_error") or result["api_error_status"]:
            implied = {"authentication_failed": 401, "billing_error": 402}.get(self.error_code, 0)
            resets = self.resets if code == "usage_limit_reached" else ""
            self.fail(message + resets, implied or result["api_error_status"].count, code)
        else:
            self.ending = Ending("crashed", message)
