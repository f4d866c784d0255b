"""Codex's home and command line."""

import re
import shlex
from pathlib import Path

import tomlkit

from pipelines.agents.account import Account
from pipelines.agents.base import Attempt
from pipelines.agents.codex.account import CodexAccount, new_total, tokens
from pipelines.agents.codex.login import CodexLogin
from pipelines.agents.codex.own_sandbox import own_sandbox
from pipelines.agents.events import events
from pipelines.agents.headless import HeadlessCli
from pipelines.agents.launching import PROBE_SECONDS, Launch, Schema, option, write
from pipelines.agents.pricing import Tokens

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


def rollouts(attempt: Attempt) -> list[Path]:
    """Named by when they began, so the main agent's is first."""
    return sorted((attempt.scratch / "codex/sessions").glob("*/*/*/rollout-*.jsonl"))


class Codex(HeadlessCli):
    account = CodexAccount
    login_kind = CodexLogin
    skills_folder = "codex/skills"
    skill_mention = r"\$([\w-]+)"
    takes_schema = True
    has_own_sandbox = True

    def configure(self, attempt: Attempt, schema: Schema | None) -> Launch:
        home = attempt.scratch / "codex"
        self.link_login(home, "auth.lock")
        personal = self.login.home / ".agents/skills"  # found through HOME, which the user's tools need as it is
        skills = [file for depth in range(1, 7) for file in personal.glob("*/" * depth + "SKILL.md")]
        settings = self.login.settings().fields | {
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
            settings |= {
                "default_permissions": "trial",
                "permissions": {"trial": own_sandbox(self, self.login, attempt)},
            }
        self.write_settings(attempt, home / "config.toml", tomlkit.dumps(settings))
        if self.confined and schema is None:
            write(home / "environments.toml", tomlkit.dumps(self.tool_server(attempt)))
        env = {"CODEX_HOME": str(home)} | self.login.variables()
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
