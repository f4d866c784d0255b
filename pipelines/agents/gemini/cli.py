"""Gemini CLI's home and command line."""

import json

from pipelines.agents.account import Account
from pipelines.agents.base import Attempt
from pipelines.agents.events import events, lines
from pipelines.agents.gemini.account import GeminiAccount
from pipelines.agents.gemini.login import GeminiLogin
from pipelines.agents.headless import HeadlessCli
from pipelines.agents.launching import Launch, Schema, option, write
from pipelines.agents.pricing import Tokens

DENY = '[[rule]]\ntoolName = {}\ndecision = "deny"\npriority = 999\n'
WEB_TOOLS = ["google_web_search", "web_fetch"]


class Gemini(HeadlessCli):
    instructions_file = "GEMINI.md"
    account = GeminiAccount
    login_kind = GeminiLogin
    skills_folder = "gemini/.gemini/skills"
    caps_turns = True

    def configure(self, attempt: Attempt, schema: Schema | None) -> Launch:
        home, carried = attempt.scratch / "gemini", self.login.settings()
        self.link_login(home / ".gemini")
        settings = {
            "security": {"auth": {"selectedType": carried["login"].value}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "maxAttempts": 3},
            "model": carried["model"].only("name") | {"maxSessionTurns": attempt.max_turns or -1},
            "context": {"includeDirectories": [str(folder) for folder in self.writable if folder.is_dir()]},
        }
        write(home / ".gemini/settings.json", settings)
        env = self.login.variables() | {
            "GEMINI_CLI_HOME": str(home),
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_CLI_NO_RELAUNCH": "true",
            "GEMINI_SANDBOX": "false",
            "GEMINI_WRITE_SYSTEM_MD": str(home / "offered.md"),
            "NO_BROWSER": "true",
        }
        args = ["--output-format=stream-json", *option("--model", self.spec.model)]
        if schema is not None or not self.spec.network:
            write(home / ".gemini/policies/deny.toml", DENY.format(json.dumps(WEB_TOOLS if schema is None else "*")))
        if schema is None:
            args += ["--approval-mode=yolo"]
        else:
            env["GEMINI_SYSTEM_MD"] = str(write(home / "system.md", "Answer the request you are given."))
        return Launch([*args, *self.spec.args], env)

    def read_records(self, attempt: Attempt, account: Account) -> None:
        home = attempt.scratch / "gemini"
        if (prompt := home / "offered.md").is_file():
            account.skill_loaded = any(map(account.names_skill, lines(prompt)))
        if account.tokens:
            return
        # A run that was cut off prints no totals, but its saved chats have each request's.
        for chat in home.glob(".gemini/tmp/*/chats/**/*.jsonl"):
            counted = ""
            for message in events(chat):
                if (usage := message["tokens"]) and message["id"].text != counted:
                    counted, thought = message["id"].text, usage["thoughts"].count
                    sent, output = usage["input"].count, usage["output"].count + thought
                    used = Tokens(input=sent, cache_read=usage["cached"].count, output=output, reasoning=thought)
                    account.model = message["model"].text or account.model
                    account.spend(account.model, used)
