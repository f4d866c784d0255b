"""OpenCode's home and command line."""

import re
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from conf.schema import AgentSpec
from pipelines.agents.account import Account
from pipelines.agents.base import Attempt
from pipelines.agents.events import Json
from pipelines.agents.headless import HeadlessCli
from pipelines.agents.launching import Launch, Schema, option
from pipelines.agents.opencode.account import OpenCodeAccount, spend
from pipelines.agents.opencode.login import OpenCodeLogin
from pipelines.errors import InputError
from pipelines.sandboxes import LOGIN_FOLDER
from pipelines.sandboxes.bridged import SETTINGS_FOLDER, private_folder

GUARD = Path(__file__).with_name("guard.js")
PARTS = """
    select part.data, json_extract(message.data, '$.modelID'), session.parent_id is null, session.version
    from part join message on message.id = part.message_id join session on session.id = message.session_id
    order by part.id
"""
PATCHING_MODEL = re.compile(r"(?!.*(oss|gpt-4)).*gpt-")  # which gets apply_patch in place of edit and write


def print_call(part: Json, stdout: Path) -> None:
    """OpenCode prints a call only when it ends, so this adds the event for one that was cut off."""
    with stdout.open("a", encoding="utf-8") as output:
        output.write(f"\n{Json({'type': 'tool_use', 'part': part.value})}\n")


class OpenCode(HeadlessCli):
    account = OpenCodeAccount
    login_kind = OpenCodeLogin
    skills_folder = "opencode/skills"
    login: OpenCodeLogin

    def __init__(self, spec: AgentSpec) -> None:
        super().__init__(spec)
        self._offered: dict[bytes, list[str]] = {}

    def lacks(self, tool: str) -> bool:
        if self.account.tools.get(tool) == "edit":
            return (tool == "apply_patch") != bool(PATCHING_MODEL.match(self.login.model.partition("/")[2]))
        return super().lacks(tool)

    def configure(self, attempt: Attempt, schema: Schema | None) -> Launch:
        home = attempt.scratch / "opencode"
        self.link_login(home / "data/opencode")
        web = "allow" if self.spec.network else "deny"
        # A question would end the run. Outside the workspace, the sandbox decides.
        keyed = (LOGIN_FOLDER, SETTINGS_FOLDER, "/proc", home / "data/opencode", home / "config")
        outside = {"*": "allow"} | {f"{folder}/*": "deny" for folder in keyed}
        outside[f"{home}/data/opencode/tool-output/*"] = "allow"
        permission = {"external_directory": outside, "doom_loop": "allow", "webfetch": web, "websearch": web}
        settings = self.login.settings().fields | {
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
