"""Claude Code's home and command line."""

import re

from pipelines.agents.account import Account
from pipelines.agents.base import Attempt
from pipelines.agents.claude.account import ClaudeAccount
from pipelines.agents.claude.login import ClaudeLogin
from pipelines.agents.claude.own_sandbox import own_sandbox
from pipelines.agents.events import Json
from pipelines.agents.headless import HeadlessCli
from pipelines.agents.launching import Launch, Schema, front_matter, option, write
from pipelines.sandboxes import LOGIN_FOLDER

QUIET = {
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_AUTOUPDATER": "1",
    "CLAUDE_CODE_MAX_RETRIES": "3",
}
WEB_TOOLS = ["WebFetch", "WebSearch"]
BEYOND_THE_TRIAL = ["ListAgents", "SendMessage", "RemoteTrigger", "EnterWorktree"]
PARENT_INSTRUCTIONS = ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", ".claude/rules/**")


class Claude(HeadlessCli):
    instructions_file = "CLAUDE.md"
    account = ClaudeAccount
    login_kind = ClaudeLogin
    skills_folder = "shared/.claude/skills"
    skill_mention = r"\A/([\w-]+)(?!\S)"
    caps_turns = True
    takes_schema = True
    has_own_sandbox = True
    login: ClaudeLogin

    def lacks(self, tool: str) -> bool:
        """It has search tools and MCP servers only where an argument asks for them."""
        arguments = " ".join(self.spec.args)
        if self.account.tools.get(tool) == "search":
            return not re.search(r"--(allowed-?)?tools\b((?! --).)*\b(Grep|Glob)\b", arguments, re.I)
        return "--mcp-config" not in arguments if tool == "mcp" else super().lacks(tool)

    def configure(self, attempt: Attempt, schema: Schema | None) -> Launch:
        home, carried = attempt.scratch / "claude", self.login.settings()
        write(home / ".claude.json", carried["state"].only("oauthAccount"))
        write(home / "settings.json", self.login.preferences())
        env = {name: value for name, value in QUIET.items() if name not in self.spec.env}
        env |= self.login.variables()
        env["CLAUDE_CONFIG_DIR"] = str(home)
        env["CLAUDE_SECURESTORAGE_CONFIG_DIR"] = str(LOGIN_FOLDER) if self.confined else self.login.login_folder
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
            "sandbox": own_sandbox(self, self.login, attempt) if self.self_confined else {"enabled": False},
        }
