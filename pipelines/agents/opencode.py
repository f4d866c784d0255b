"""OpenCode, through `opencode run`."""

import re
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from conf.schema import AgentSpec
from pipelines.agents.account import COMPLETED, Account, Ending
from pipelines.agents.base import Attempt
from pipelines.agents.calls import tool_kinds
from pipelines.agents.events import Json
from pipelines.agents.headless import HeadlessCli
from pipelines.agents.launching import Launch, Schema, option
from pipelines.agents.pricing import Tokens
from pipelines.errors import InputError
from pipelines.sandboxes import LOGIN_FOLDER
from pipelines.sandboxes.bridged import SETTINGS_FOLDER, private_folder

PROVIDER_SETTINGS = ("provider", "model", "small_model", "enabled_providers", "disabled_providers")
GUARD = Path(__file__).with_name("opencode_guard.js")
DENIAL = re.compile(r"The user (rejected permission|has specified a rule)")
ENDINGS = {
    "length": Ending("limit", "the answer reached the output limit"),
    "content-filter": Ending("crashed", "the model refused"),
    "stop": COMPLETED,
}
IMPLIED_STATUS = {"ProviderAuthError": 401, "ContextOverflowError": 413}
PARTS = """
    select part.data, json_extract(message.data, '$.modelID'), session.parent_id is null, session.version
    from part join message on message.id = part.message_id join session on session.id = message.session_id
    order by part.id
"""
PATCHING_MODEL = re.compile(r"(?!.*(oss|gpt-4)).*gpt-")  # which gets apply_patch in place of edit and write


def spend(account: Account, model: str | None, step: Json) -> None:
    usage = step["tokens"]
    read, written, thought = usage["cache"]["read"].count, usage["cache"]["write"].count, usage["reasoning"].count
    sent, output = usage["input"].count + read + written, usage["output"].count + thought
    used = Tokens(input=sent, cache_read=read, cache_write=written, output=output, reasoning=thought)
    if used != Tokens():
        account.spend(model, used, cost=step["cost"].number or None)  # it reports 0 where it knows no price


def print_call(part: Json, stdout: Path) -> None:
    """OpenCode prints a call only when it ends, so this adds the event for one that was cut off."""
    with stdout.open("a", encoding="utf-8") as output:
        output.write(f"\n{Json({'type': 'tool_use', 'part': part.value})}\n")


class OpenCodeAccount(Account):
    login_mend = "Run `opencode auth login`, or set the provider's API key."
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
            case "step_finish":
                self.finished_turns = self.turns = self.turns + 1
                spend(self, self.model, part)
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
            self.read_file(state["input"])
            if tool == "skill":
                self.use_skill(state["input"]["name"].text)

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


class OpenCode(HeadlessCli):
    account = OpenCodeAccount
    package = "opencode-ai"
    skills_folder = "opencode/skills"

    def __init__(self, spec: AgentSpec) -> None:
        super().__init__(spec)
        self._offered: dict[bytes, list[str]] = {}

    @property
    def user_folders(self) -> list[Path]:
        data, config = self.user_path("XDG_DATA_HOME", ".local/share"), self.user_path("XDG_CONFIG_HOME", ".config")
        return [data / "opencode", config / "opencode"]

    @property
    def login_files(self) -> list[Path]:
        return [self.user_folders[0] / "auth.json"]

    def login_settings(self) -> Json:
        files = [self.user_folders[1] / name for name in ("config.json", "opencode.json", "opencode.jsonc")]
        files += [Path(file)] if (file := self.user_env.get("OPENCODE_CONFIG")) else []
        sources = [*map(Json.load_settings, files), Json.parse(self.user_env.get("OPENCODE_CONFIG_CONTENT", ""))]
        return Json({key: value for source in sources for key, value in source.only(*PROVIDER_SETTINGS).items()})

    @property
    def model(self) -> str:
        return self.spec.model or self.login_settings()["model"].text

    def lacks(self, tool: str) -> bool:
        if self.account.tools.get(tool) == "edit":
            return (tool == "apply_patch") != bool(PATCHING_MODEL.match(self.model.partition("/")[2]))
        return super().lacks(tool)

    def check_access(self, *, needs_cost: bool) -> None:
        if not (model := self.model):
            raise InputError("opencode would pick a model by itself. Set agent.model to one from `opencode models`.")
        listing = re.split(r"^(\S+/\S+)$", self.probe("models", "--verbose"), flags=re.M)
        models = dict(zip(listing[1::2], listing[2::2], strict=True))
        if models and model not in models:
            raise InputError(
                f"agent.model: opencode cannot use {model!r}. Choose a PROVIDER/MODEL from `opencode models`. "
                f"If its provider is missing there: {self.account.login_mend}"
            )
        if needs_cost and not Json.parse(models.get(model, ""))["cost"]["output"]:
            self.require_price(model)

    def configure(self, attempt: Attempt, schema: Schema | None) -> Launch:
        home = attempt.scratch / "opencode"
        self.link_login(home / "data/opencode")
        web = "allow" if self.spec.network else "deny"
        # A question would end the run. Outside the workspace, the sandbox decides.
        keyed = (LOGIN_FOLDER, SETTINGS_FOLDER, "/proc", home / "data/opencode", home / "config")
        outside = {"*": "allow"} | {f"{folder}/*": "deny" for folder in keyed}
        outside[f"{home}/data/opencode/tool-output/*"] = "allow"
        permission = {"external_directory": outside, "doom_loop": "allow", "webfetch": web, "websearch": web}
        settings = self.login_settings().only(*PROVIDER_SETTINGS) | {
            "share": "disabled",
            "snapshot": False,
            "skills": {"paths": [str(attempt.scratch / self.skills_folder)]},
            "permission": permission if schema is None else {"*": "deny"},
        }
        if self.confined and schema is None:
            shutil.copy(GUARD, private_folder(attempt.scratch))
            settings["plugin"] = [(SETTINGS_FOLDER / GUARD.name).as_uri()]
        self.write_settings(attempt, home / "config/opencode/opencode.json", settings)
        env = {f"XDG_{name.upper()}_HOME": str(home / name) for name in ("config", "data", "state")} | {
            "OPENCODE_TEST_HOME": str(home),  # where it looks for ~/.claude and ~/.agents; HOME stays the user's
            "OPENCODE_DB": str(home / "sessions.db"),
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",  # the user's cached list serves, and prices hold still
        }
        if self.confined:
            env["npm_config_offline"] = "true"  # or each run would download its plugin kit into the new home
        args = ["run", "--format=json", "--title=task", f"--dir={attempt.workspace}", "--print-logs"]
        return Launch([*args, "--log-level=ERROR", *option("--model", self.spec.model), *self.spec.args], env)

    def read_records(self, attempt: Attempt, account: Account) -> None:
        """Its database has the model, the requests of subagents, and the calls that never ended."""
        database = attempt.scratch / "opencode/sessions.db"
        if database.is_file() and not database.is_symlink():
            with suppress(sqlite3.Error), closing(sqlite3.connect(database)) as connection:
                rows = connection.execute(PARTS)
                account.forget_spending()
                for text, model, main, version in rows:
                    part, model = Json.parse(str(text)), Json(model).text
                    account.version = str(version)
                    account.model = (main and model) or account.model
                    spend(account, model, part)
                    if main and part["state"]["status"].text == "running":
                        print_call(part, attempt.stdout)
        if attempt.skill and account.started and not (account.activated or attempt.supervisor.stopping.is_set()):
            with suppress(InputError):
                account.skill_loaded = not account.skill_names.isdisjoint(self.offered_skills(attempt.skill))

    def offered_skills(self, skill: Path) -> list[str]:
        """No event lists them. Asking takes seconds, so it is done once for each skill."""
        text = (skill / "SKILL.md").read_bytes()
        if text not in self._offered:
            self._offered[text] = [one["name"].text for one in Json.parse(self.probe("debug", "skill", skill=skill))]
        return self._offered[text]
