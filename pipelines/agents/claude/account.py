"""Reads Claude Code's events."""

from collections.abc import Sequence
from datetime import UTC, datetime

from pipelines.agents.account import Account
from pipelines.agents.calls import tool_kinds
from pipelines.agents.claude.login import ClaudeLogin
from pipelines.agents.endings import COMPLETED, Ending
from pipelines.agents.events import Json
from pipelines.agents.pricing import Tokens
from pipelines.agents.watching import CHARACTERS_PER_TOKEN, Listing, Watch

LOGIN_ATTEMPTS = 3  # enough to refresh a token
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
    retries_logins = True
    error_code = ""
    resets = ""
    is_refused = False  # by the subscription's limit

    def __init__(self, watches: Sequence[Watch] = ()) -> None:
        super().__init__(watches)
        self.calls: dict[str, Json] = {}
        self.responses: dict[str, str] = {}  # the last of each agent, by the call that started it

    def take(self, event: Json) -> None:
        match event["type"].text, event["subtype"].text:
            case "system", "init":
                self.take_start(event)
            case "system", "api_retry":
                self.outage = f"{event['error']} {event['error_status']}"
                self.is_hopeless = event["error_status"].count == 401 and event["attempt"].count >= LOGIN_ATTEMPTS
                if self.is_hopeless:
                    self.fail(self.outage, 401)
            case "rate_limit_event", _:
                self.is_refused = event["rate_limit_info"]["status"].text == "rejected"
                if 0 < (moment := event["rate_limit_info"]["resetsAt"].number) < 1e10:
                    self.resets = f" (it resets at {datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M} UTC)"
            case "assistant", _ if event["error"]:
                self.error_code = event["error"].text
            case "assistant", _ if event["message"]["model"].text.startswith("<"):  # the CLI's own words
                self.tell("cli", " ".join(block["text"].text for block in event["message"]["content"]))
            case "assistant", _:
                self.take_message(event["message"], event["parent_tool_use_id"].text)
            case "user", _:
                for block in event["message"]["content"]:
                    self.take_tool_result(block)
            case "result", _:
                self.take_totals(event)
                self.take_ending(event)

    def take_start(self, event: Json) -> None:
        """Its model may be an alias, so only a response tells which one serves."""
        self.version = event["claude_code_version"].text or None
        self.listing = Listing(
            skills={name.text for name in [*event["skills"], *event["slash_commands"]]},
            plugins={plugin["name"].text for plugin in event["plugins"]},
            servers={one["name"].text: one["status"].text == "connected" for one in event["mcp_servers"]},
            errors=[f"{error['plugin']}: {error['message']}" for error in event["plugin_errors"]],
        )

    def take_message(self, message: Json, parent: str) -> None:
        """Until the totals come, the output is known only from its length: the count is that of a response's start."""
        self.outage = self.ending = None
        main, model, usage = not parent, message["model"].text, message["usage"]
        blocks = (block["text"] or block["thinking"] or block["input"] for block in message["content"])
        output = sum(len(str(block)) for block in blocks) // CHARACTERS_PER_TOKEN
        if message["id"].text == self.responses.get(parent):  # each block of one response repeats its usage
            self.spend(model, Tokens(output=output))
        else:
            self.responses[parent] = message["id"].text
            read, written = usage["cache_read_input_tokens"].count, usage["cache_creation_input_tokens"].count
            sent, output = usage["input_tokens"].count + read + written, max(output, usage["output_tokens"].count)
            self.spend(model, Tokens(input=sent, cache_read=read, cache_write=written, output=output))
            if main:  # a tool may answer while the response still streams, so only the next one marks a turn's end
                self.finished_turns, self.turns = self.turns, self.turns + 1
                self.first_input = self.first_input or sent
        self.model = model if main and model else self.model
        for block in message["content"]:
            if block["type"].text == "text" and main:
                self.say(block["text"].text)
            elif block["type"].text == "text":
                self.tell("subagent", block["text"])
            elif block["type"].text == "tool_use":
                self.tell(block["name"].text, block["input"])
                self.call(block["name"].text, block["input"])
                self.calls[block["id"].text] = block

    def take_tool_result(self, block: Json) -> None:
        if block["type"].text != "tool_result":
            return
        self.hear(block["content"], failed=bool(block["is_error"]))
        call = self.calls.pop(block["tool_use_id"].text, Json())
        if not block["is_error"]:
            self.note_use(call["name"].text, call["input"], block["content"])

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
            status = implied or result["api_error_status"].count
            if code == "usage_limit_reached" or (self.is_refused and status == 429):
                message, status = message + self.resets, 402
            self.fail(message, status, code)
        else:
            self.ending = Ending("crashed", message)
