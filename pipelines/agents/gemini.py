"""Gemini CLI."""

import json
import re
from pathlib import Path

from dotenv import dotenv_values

from pipelines.agents.account import COMPLETED, Account, Ending
from pipelines.agents.base import Attempt
from pipelines.agents.calls import tool_kinds
from pipelines.agents.events import LONGEST_LINE, Json, events, lines
from pipelines.agents.headless import HeadlessCli
from pipelines.agents.launching import Launch, Schema, option, write
from pipelines.agents.pricing import Tokens

DENY = '[[rule]]\ntoolName = {}\ndecision = "deny"\npriority = 999\n'
WEB_TOOLS = ["google_web_search", "web_fetch"]
DENIALS = ("policy_violation", "path_not_in_workspace")
LOGINS = {
    "GOOGLE_GENAI_USE_GCA": "oauth-personal",
    "GOOGLE_GENAI_USE_VERTEXAI": "vertex-ai",
    "GEMINI_API_KEY": "gemini-api-key",
    "GEMINI_CLI_USE_COMPUTE_ADC": "compute-default-credentials",
}
# It exits with the HTTP status modulo 256, or with a code of its own.
HTTP_STATUS = {status % 256: status for status in (400, 401, 402, 403, 404, 413, 429, 500, 502, 503, 504, 529)}
EXIT_NO_LOGIN = 41


class GeminiAccount(Account):
    login_mend = "Run `gemini` and sign in, or set GEMINI_API_KEY."
    retry_sign = r"Attempt \d+ failed.*"
    tools = tool_kinds(
        shell="run_shell_command",
        read="read_file",
        edit="replace write_file",
        search="grep_search glob list_directory",
        web="google_web_search web_fetch",
        skill="activate_skill",
        subagent="invoke_agent",
        other="enter_plan_mode list_background_processes read_background_output update_topic write_todos",
    )
    former_tools = tool_kinds(
        read="read_many_files", search="search_file_content", subagent="codebase_investigator generalist cli_help"
    )
    speaking = False
    error = ""

    def __init__(self, skill_names: frozenset[str] = frozenset()) -> None:
        super().__init__(skill_names)
        self.calls: dict[str, Json] = {}
        self.responding = False

    def take(self, event: Json) -> None:
        kind = event["type"].text
        text = kind == "message" and event["role"].text == "assistant"
        if self.speaking and not text:
            self.tell("agent", self.reply)
        if text:
            self.reply = ((self.reply if self.speaking else "") + event["content"].text)[-LONGEST_LINE:]
        responding = text or kind == "tool_use"
        self.turns += responding and not self.responding
        self.speaking, self.responding = text, responding
        match kind:
            case "init":
                self.model = event["model"].text or self.model
            case "tool_use":
                self.calls[event["tool_id"].text] = event
                self.tell(event["tool_name"].text, event["parameters"])
                self.call(event["tool_name"].text, event["parameters"])
            case "tool_result":
                self.finished_turns = self.turns  # it prints a turn's results together
                self.take_tool_result(event, self.calls.pop(event["tool_id"].text, Json()))
            case "error":
                self.error = event["message"].text
            case "result":
                self.take_result(event)

    def take_end(self) -> None:
        if self.speaking:
            self.tell("agent", self.reply)

    def take_tool_result(self, result: Json, call: Json) -> None:
        succeeded = result["status"].text == "success"
        self.hear(result["error"]["message"] or result["output"], failed=not succeeded)
        if succeeded:
            self.read_file(call["parameters"])
            if call["tool_name"].text == "activate_skill":
                self.use_skill(call["parameters"]["name"].text)
        elif result["error"]["type"].text in DENIALS or "not in workspace" in result["error"]["message"].text:
            self.deny(call["tool_name"].text, call["parameters"])

    def take_result(self, result: Json) -> None:
        models = sorted(result["stats"]["models"].items(), key=lambda item: item[1]["total_tokens"].count)
        for model, usage in models:
            self.model = model  # the busiest: a router or summariser may run beside it
            sent, total = usage["input_tokens"].count, usage["total_tokens"].count
            output = max(0, total - sent)  # its `output_tokens` leaves thinking out
            thought = max(0, output - usage["output_tokens"].count)
            used = Tokens(input=sent, cache_read=usage["cached"].count, output=output, reasoning=thought)
            self.spend(model, used, requests=self.turns)
        self.error = result["error"]["message"].text or self.error
        if result["status"].text == "success":
            self.ending = COMPLETED
        elif result["error"]["type"].text == "FatalTurnLimitedError":
            self.ending = Ending("limit", "it reached max_turns")
        elif result["error"]["type"].text == "FatalCancellationError":
            return
        elif self.error.startswith("[API Error") or not self.turns:
            self.fail(self.error)
        else:
            self.ending = Ending("crashed", self.error)

    def conclude(self, code: int, stderr: str) -> None:
        if code == EXIT_NO_LOGIN:
            self.fail(stderr[-300:], 401)
        elif self.error.startswith("[API Error"):
            errors = " ".join(re.findall(r"\b(ModelNotFound|TerminalQuota)Error\b", stderr))
            self.fail(self.error, 402 if "TerminalQuota" in errors else HTTP_STATUS.get(code, 0), errors)


class Gemini(HeadlessCli):
    instructions_file = "GEMINI.md"
    account = GeminiAccount
    package = "@google/gemini-cli"
    skills_folder = "gemini/.gemini/skills"
    caps_turns = True

    @property
    def user_folders(self) -> list[Path]:
        return [self.user_path("GEMINI_CLI_HOME", "") / ".gemini"]

    @property
    def login_files(self) -> list[Path]:
        names = ("oauth_creds.json", "google_accounts.json", "gemini-credentials.json")
        return [self.user_folders[0] / name for name in names]

    def login_settings(self) -> Json:
        folder = self.user_folders[0]
        settings = Json.load_settings(folder / "settings.json")
        stored = dotenv_values(folder.parent / ".env") | dotenv_values(folder / ".env")
        env = {k: v for k, v in stored.items() if re.fullmatch(r"GOOGLE_.*|GEMINI_(API_KEY|MODEL)", k) and v}
        env = {name: value for name, value in env.items() if name not in self.user_env}
        implied = [login for name, login in LOGINS.items() if (env | self.user_env).get(name, "false") != "false"]
        implied += ["oauth-personal"] if self.login_files[0].is_file() else []
        login = settings["security"]["auth"]["selectedType"].text or next(iter(implied), None)
        return Json({"login": login, "model": settings["model"].only("name"), "env": env})

    def check_access(self, *, needs_cost: bool) -> None:
        if not self.login_settings()["login"]:
            raise self.logged_out()
        if needs_cost and not re.fullmatch(r"auto.*|pro|flash(-lite)?", self.spec.model or "auto"):
            self.require_price(self.spec.model)

    def configure(self, attempt: Attempt, schema: Schema | None) -> Launch:
        home, carried = attempt.scratch / "gemini", self.login_settings()
        self.link_login(home / ".gemini")
        settings = {
            "security": {"auth": {"selectedType": carried["login"].value}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "maxAttempts": 3},
            "model": carried["model"].only("name") | {"maxSessionTurns": attempt.max_turns or -1},
            "context": {"includeDirectories": [str(folder) for folder in self.writable if folder.is_dir()]},
        }
        write(home / ".gemini/settings.json", settings)
        env = {name: value.text for name, value in carried["env"].items()} | {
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
