"""Codex, through `codex exec`."""

import re
import shlex
import tomllib
from contextlib import suppress
from pathlib import Path

import tomlkit

from pipelines.agents.account import COMPLETED, Account
from pipelines.agents.base import Attempt
from pipelines.agents.calls import tool_kinds
from pipelines.agents.events import Json, events
from pipelines.agents.headless import HeadlessCli
from pipelines.agents.launching import PROBE_SECONDS, Launch, Schema, option, write
from pipelines.agents.pricing import Tokens
from pipelines.errors import InputError

PROVIDER_SETTINGS = (
    "model",
    "model_reasoning_effort",
    "model_provider",
    "model_providers",
    "openai_base_url",
    "chatgpt_base_url",
    "forced_login_method",
    "forced_chatgpt_workspace_id",
)
TOOL_SERVER = "workspace"
MCP_SETTING = re.compile(r"(?:--config=|-c)?mcp_servers\.([\w-]+)(.*)", re.S)
OFF = (
    "plugins",
    "apps",
    "memories",
    "shell_snapshot",  # would run the user's shell profile
    "unbounded_connection_retries",
    "omit_skill_descriptions",  # a model cannot choose a skill by its name alone
)
TOOLS = (
    "shell_tool",
    "code_mode_host",
    "view_image",
    "multi_agent",
    "image_generation",
    "goals",
    "sleep_tool",
    "tool_suggest",
)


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


def rollouts(attempt: Attempt) -> list[Path]:
    """Named by when they began, so the main agent's is first."""
    return sorted((attempt.scratch / "codex/sessions").glob("*/*/*/rollout-*.jsonl"))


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
    login_mend = 'Run `codex login` (with cli_auth_credentials_store = "file"), or set CODEX_API_KEY.'
    tools = tool_kinds(
        shell="exec_command",
        edit="apply_patch",
        web="web_search",
        subagent="spawn_agent",
        other="wait send_input close_agent",
    )
    mcp_tool = "mcp__"

    def __init__(self, skill_names: frozenset[str] = frozenset()) -> None:
        super().__init__(skill_names)
        self.running: dict[str, Json] = {}
        self.recorded = Tokens()

    def take(self, event: Json) -> None:
        match event["type"].text:
            case "item.started":
                self.outage = None
                self.running[event["item"]["id"].text] = event["item"]
                if not is_search(event["item"]):
                    self.take_call(event["item"])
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
                self.call(f"mcp__{item['server']}__{item['tool']}", item["arguments"])
            case "collab_tool_call":
                self.call(item["tool"].text, item)

    def take_item(self, item: Json) -> None:
        kind = item["type"].text
        if kind == "agent_message":
            self.say(item["text"].text)
        elif kind == "command_execution":
            self.tell("shell", item["command"])
            self.hear(item["aggregated_output"], failed=bool(item["exit_code"]))
            if not item["exit_code"] or any(f"name: {n}" in item["aggregated_output"].text for n in self.skill_names):
                self.read_file(item["command"])
        else:
            self.tell(f"{kind} {item['status']}".strip(), item["changes"] or item["text"] or item["message"] or item)
        if item["status"].text == "declined":
            self.deny(kind, item["command"] or item["changes"])


class Codex(HeadlessCli):
    account = CodexAccount
    package = "@openai/codex"
    skills_folder = "codex/skills"
    skill_mention = r"\$([\w-]+)"
    takes_schema = True
    has_own_sandbox = True

    @property
    def user_folders(self) -> list[Path]:
        return [self.user_path("CODEX_HOME", ".codex")]

    @property
    def login_files(self) -> list[Path]:
        return [self.user_folders[0] / "auth.json"]

    def login_settings(self) -> Json:
        file = self.user_folders[0] / "config.toml"
        try:
            settings = tomllib.loads(file.read_text(errors="replace")) if file.is_file() else {}
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{file} is not valid TOML: {error}. Mend it.") from None
        return Json(Json(settings).only(*PROVIDER_SETTINGS))

    def check_access(self, *, needs_cost: bool) -> None:
        settings = self.login_settings()
        keyed = any(self.user_env.get(name) for name in ("CODEX_API_KEY", "OPENAI_API_KEY", "CODEX_ACCESS_TOKEN"))
        if not (keyed or self.login_files[0].is_file() or settings["model_provider"] or self.spec.args):
            raise self.logged_out()
        if self.confined and "stdio" not in self.probe("exec-server", "--help"):
            raise InputError(f"this codex is too old for the sandbox. Update it (npm install -g {self.package}).")
        if needs_cost:
            self.require_price(self.spec.model or settings["model"].text)

    def configure(self, attempt: Attempt, schema: Schema | None) -> Launch:
        home = attempt.scratch / "codex"
        self.link_login(home, "auth.lock")
        personal = self.home / ".agents/skills"  # found through HOME, which the user's tools need as it is
        skills = [file for depth in range(1, 7) for file in personal.glob("*/" * depth + "SKILL.md")]
        settings = self.login_settings().only(*PROVIDER_SETTINGS) | {
            "approval_policy": "never",
            "allow_login_shell": False,  # which could reset PATH
            "check_for_update_on_startup": False,
            "analytics": {"enabled": False},
            "features": dict.fromkeys(OFF if schema is None else OFF + TOOLS, False),
            "skills": {"config": [{"path": str(file), "enabled": False} for file in skills]},
        }
        if schema is not None or not self.spec.network:
            settings["web_search"] = "disabled"
        if schema is not None:
            settings["agents"] = {"enabled": False}
        elif self.self_confined:
            settings |= {"default_permissions": "trial", "permissions": {"trial": self.own_sandbox(attempt)}}
        self.write_settings(attempt, home / "config.toml", tomlkit.dumps(settings))
        if self.confined and schema is None:
            write(home / "environments.toml", tomlkit.dumps(self.tool_server(attempt)))
        env = {"CODEX_HOME": str(home)}
        if not self.login_files[0].is_file() and (key := self.user_env.get("OPENAI_API_KEY")):
            env["CODEX_API_KEY"] = self.user_env.get("CODEX_API_KEY", key)
        args = ["exec", "--json", "--skip-git-repo-check", *option("--model", self.spec.model)]
        if schema is not None:
            args += ["--sandbox=read-only", f"--output-schema={write(home / 'schema.json', schema)}"]
        elif not self.self_confined:
            args += ["--sandbox=danger-full-access"]
        placed = self.mcp_placement(attempt) if self.confined and schema is None else []
        return Launch([*args, *self.spec.args, *placed, "-"], env)

    def mcp_placement(self, attempt: Attempt) -> list[str]:
        """With a tool server, Codex starts an MCP server's program only there, and only when told where."""
        servers: dict[str, str] = {}
        for name, setting in (match.groups() for match in map(MCP_SETTING.match, self.spec.args) if match):
            servers[name] = f"{servers.get(name, '')} {setting}"
        arguments = []
        for name, given in servers.items():
            for key, value in (("environment_id", TOOL_SERVER), ("cwd", str(attempt.workspace))):
                if re.search(r"\bcommand\s*=", given) and not re.search(rf"\b{key}\s*=", given):
                    arguments += ["-c", f"mcp_servers.{name}.{key}={tomlkit.string(value).as_string()}"]
        return arguments

    def tool_server(self, attempt: Attempt) -> dict[str, object]:
        """Codex leaves its file tools to this process. A shell starts it, so it runs in the sandbox for commands."""
        home = attempt.scratch / "codex-tools"
        home.mkdir()
        serve = shlex.join(["exec", "env", f"CODEX_HOME={home}", str(self.program), "exec-server", "--listen=stdio"])
        server = {
            "id": TOOL_SERVER,
            "program": "/bin/sh",
            "args": ["-c", serve],
            "initialize_timeout_sec": PROBE_SECONDS,
        }
        return {"default": TOOL_SERVER, "include_local": False, "environments": [server]}

    def own_sandbox(self, attempt: Attempt) -> dict[str, object]:
        denied = [str(path) for path in (*attempt.unreadable, *self.user_folders) if path.exists()]
        denied.append(str(attempt.scratch / "codex/config.toml"))
        usable = map(str, (attempt.workspace, attempt.workspace / ".git", attempt.scratch, *self.writable))
        paths = {":root": "read"} | dict.fromkeys(denied, "none") | dict.fromkeys(usable, "write")
        return {"filesystem": paths, "network": {"enabled": self.spec.network}}

    def turn_record(self, attempt: Attempt) -> Path | None:
        return next(iter(rollouts(attempt)), None)

    def read_records(self, attempt: Attempt, account: Account) -> None:
        """Its rollouts have the model, the skills offered, and each request's usage even when the run was cut off."""
        if files := rollouts(attempt):
            account.forget_spending()
            account.skill_loaded = False
        for rollout in files:
            main, model, total = True, account.model, Tokens()
            for event in events(rollout):
                payload = event["payload"]
                if event["type"].text == "session_meta":
                    main &= not payload["source"]["subagent"]
                    account.version = payload["cli_version"].text or None
                elif event["type"].text == "turn_context":
                    model = payload["model"].text or model
                    account.model = model if main else account.model
                elif payload["role"].text == "developer":
                    account.skill_loaded = account.skill_loaded or account.names_skill(payload["content"])
                elif grown := new_total(event, total):
                    total = grown
                    account.turns += main
                    account.spend(model, tokens(payload["info"]["last_token_usage"]))
