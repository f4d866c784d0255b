"""Claude Code, through `claude -p`."""

import re
from datetime import UTC, datetime
from pathlib import Path

from conf.schema import AgentSpec
from pipelines.agents.account import COMPLETED, Account, Ending
from pipelines.agents.asking import spare_attempt
from pipelines.agents.base import Attempt
from pipelines.agents.calls import tool_kinds
from pipelines.agents.events import Json
from pipelines.agents.headless import HeadlessCli
from pipelines.agents.launching import LOGIN_VARIABLE, PROBE_SECONDS, Launch, Schema, front_matter, option, write
from pipelines.agents.pricing import Tokens
from pipelines.errors import HarnessError
from pipelines.sandboxes import LOGIN_FOLDER, Unconfined
from pipelines.system.supervisor import Supervisor, shell, tail

QUIET = {
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_AUTOUPDATER": "1",
    "CLAUDE_CODE_MAX_RETRIES": "3",
}
WEB_TOOLS = ["WebFetch", "WebSearch"]
BEYOND_THE_TRIAL = ["ListAgents", "SendMessage", "RemoteTrigger", "EnterWorktree"]
PROVIDER_PREFIXES = ("ANTHROPIC_", "AWS_", "CLOUD_ML_", "GOOGLE_", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "NODE_")
KEY_VARIABLES = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
AWS_FIELDS = {
    "AWS_ACCESS_KEY_ID": "AccessKeyId",
    "AWS_SECRET_ACCESS_KEY": "SecretAccessKey",
    "AWS_SESSION_TOKEN": "SessionToken",
}
OWN_LIMITS = ("max_turns", "budget_exhausted", "prompt_too_long", "blocking_limit", "rapid_refill_breaker")
OWN_MODELS = ("claude", "sonnet", "opus", "haiku", "default")
PARENT_INSTRUCTIONS = ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", ".claude/rules/**")


class ClaudeAccount(Account):
    login_mend = "Run `claude auth login`, or set ANTHROPIC_API_KEY."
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


class Claude(HeadlessCli):
    instructions_file = "CLAUDE.md"
    account = ClaudeAccount
    package = "@anthropic-ai/claude-code"
    skills_folder = "shared/.claude/skills"
    skill_mention = r"\A/([\w-]+)(?!\S)"
    caps_turns = True
    takes_schema = True
    has_own_sandbox = True

    def __init__(self, spec: AgentSpec) -> None:
        super().__init__(spec)
        self._issued: list[str] = []  # by the user's helpers

    @property
    def config_folder(self) -> Path:
        return self.user_path("CLAUDE_CONFIG_DIR", ".claude")

    @property
    def login_folder(self) -> str:
        """Empty for the usual one: any other value would name another entry of the macOS keychain."""
        return self.user_env.get("CLAUDE_SECURESTORAGE_CONFIG_DIR", self.user_env.get("CLAUDE_CONFIG_DIR", ""))

    @property
    def user_folders(self) -> list[Path]:
        return [self.config_folder]

    @property
    def login_files(self) -> list[Path]:
        return [Path(self.login_folder or self.home / ".claude", ".credentials.json")]

    def login_settings(self) -> Json:
        settings = Json.load(self.config_folder / "settings.json")
        state = Json.load(self.user_path("CLAUDE_CONFIG_DIR", "") / ".claude.json")
        env = {
            name: str(value)
            for name, value in settings["env"].items()
            if (name.startswith(PROVIDER_PREFIXES) or LOGIN_VARIABLE.fullmatch(name)) and name not in self.spec.env
        }
        kept = settings.only("model", "apiKeyHelper", "awsCredentialExport")
        return Json({"env": env, "settings": kept, "state": state.only("primaryApiKey", "oauthAccount")})

    def lacks(self, tool: str) -> bool:
        """It has search tools and MCP servers only where an argument asks for them."""
        arguments = " ".join(self.spec.args)
        if self.account.tools.get(tool) == "search":
            return not re.search(r"--(allowed-?)?tools\b((?! --).)*\b(Grep|Glob)\b", arguments, re.I)
        return "--mcp-config" not in arguments if tool == "mcp" else super().lacks(tool)

    def check_access(self, *, needs_cost: bool) -> None:
        if Json.parse(self.probe("auth", "status"))["loggedIn"].value is False and not self.spec.args:
            raise self.logged_out()
        if needs_cost and not any(name in (self.spec.model or "default") for name in OWN_MODELS):
            self.require_price(self.spec.model)

    def configure(self, attempt: Attempt, schema: Schema | None) -> Launch:
        home, carried = attempt.scratch / "claude", self.login_settings()
        write(home / ".claude.json", carried["state"].only("oauthAccount"))
        write(home / "settings.json", carried["settings"].only("model"))
        env = {name: value for name, value in QUIET.items() if name not in self.spec.env}
        env |= {name: value.text for name, value in carried["env"].items()}
        env |= self.stored_keys(carried, self.user_env | env)
        env["CLAUDE_CONFIG_DIR"] = str(home)
        env["CLAUDE_SECURESTORAGE_CONFIG_DIR"] = str(LOGIN_FOLDER) if self.confined else self.login_folder
        args = ["-p", "--output-format=stream-json", "--verbose", "--no-session-persistence", "--strict-mcp-config"]
        args += [*option("--model", self.spec.model), *option("--max-turns", attempt.max_turns)]
        if schema is None:
            args += ["--permission-mode=acceptEdits", "--settings", str(Json(self.settings(attempt)))]
            for folder in (attempt.scratch / "shared", attempt.scratch / "tmp", *self.writable):
                args += ["--add-dir", str(folder)]
        else:
            args += ["--tools", "", "--safe-mode", "--system-prompt", "Answer the request you are given."]
            args += ["--json-schema", str(Json(schema))]
        return Launch([*args, *self.spec.args], env)

    def stored_keys(self, carried: Json, env: dict[str, str]) -> dict[str, str]:
        """As variables, which its commands do not get. They can read its home, and a helper would run among them."""
        keys = {}
        if helper := carried["settings"]["apiKeyHelper"].text:
            key = self.ask_helper("apiKeyHelper", helper, env)
            keys = {name: env.get(name) or key for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")}
        elif key := carried["state"]["primaryApiKey"].text:
            subscribed = Json.load(self.login_files[0])["claudeAiOauth"]
            keys = {} if subscribed or any(map(env.get, KEY_VARIABLES)) else {"ANTHROPIC_API_KEY": key}
        if helper := carried["settings"]["awsCredentialExport"].text:
            exported = Json.parse(self.ask_helper("awsCredentialExport", helper, env))
            keys |= {name: (exported["Credentials"] or exported)[field].text for name, field in AWS_FIELDS.items()}
        self._issued.extend(key for key in keys.values() if key not in self._issued)
        return keys

    def ask_helper(self, setting: str, command: str, env: dict[str, str]) -> str:
        """The user's own command, so it runs with the user's rights, away from the workspace."""
        with Supervisor() as supervisor, spare_attempt("", supervisor, PROBE_SECONDS) as attempt:
            if not attempt.launch(Unconfined(), shell(command), attempt.policy(env)).ok:
                raise HarnessError(f"{setting} in Claude Code's settings failed: {tail(attempt.stderr, 300)}")
            return tail(attempt.stdout, 1 << 20)

    def secrets(self) -> list[str]:
        return [*super().secrets(), *self._issued]

    def read_records(self, attempt: Attempt, account: Account) -> None:
        """Its `init` event lists the skills that a person may call, which are not always those that the model may."""
        front = front_matter(attempt.skill) if attempt.skill else {}
        if front.get("disable-model-invocation") == "true":
            account.skill_loaded = False
        elif front.get("user-invocable") == "false":
            account.skill_loaded = None

    def settings(self, attempt: Attempt) -> dict[str, object]:
        allow = ["Bash", "Skill", "Monitor", *(["Read", "Edit(//tmp/**)"] if self.confined else [])]
        deny = [*BEYOND_THE_TRIAL, f"Read(/{LOGIN_FOLDER}/**)", "Read(//proc/*/environ)"]
        (allow if self.spec.network else deny).extend(WEB_TOOLS)
        return {
            "permissions": {"allow": allow, "deny": deny},
            # A workspace under the home folder would find the user's instructions as those of a parent folder.
            "claudeMdExcludes": [f"{up}/{name}" for up in attempt.workspace.parents for name in PARENT_INSTRUCTIONS],
            "sandbox": self.own_sandbox(attempt) if self.self_confined else {"enabled": False},
        }

    def own_sandbox(self, attempt: Attempt) -> dict[str, object]:
        usable = [str(path) for path in (attempt.workspace, attempt.scratch, *self.writable)]
        denied = [str(path) for path in (*attempt.unreadable, *self.user_folders, *self.login_files)]
        return {
            "enabled": True,
            "failIfUnavailable": True,
            "allowUnsandboxedCommands": False,
            "filesystem": {"allowWrite": usable, "denyRead": denied, "allowRead": usable},
            "network": {"allowLocalBinding": True, "allowedDomains": ["*"] if self.spec.network else []},
        }
