"""The user's login to Codex, and the settings that go with it."""

import tomllib
from pathlib import Path

from pipelines.agents.events import Json
from pipelines.agents.login import Login, Probe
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


class CodexLogin(Login):
    package = "@openai/codex"
    mend = 'Run `codex login` (with cli_auth_credentials_store = "file"), or set CODEX_API_KEY.'

    @property
    def folders(self) -> list[Path]:
        return [self.path("CODEX_HOME", ".codex")]

    @property
    def files(self) -> list[Path]:
        return [self.folders[0] / "auth.json"]

    def settings(self) -> Json:
        file = self.folders[0] / "config.toml"
        try:
            settings = tomllib.loads(file.read_text(errors="replace")) if file.is_file() else {}
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{file} is not valid TOML: {error}. Mend it.") from None
        return Json(Json(settings).only(*PROVIDER_SETTINGS))

    def check(self, probe: Probe, *, needs_cost: bool) -> None:
        settings = self.settings()
        keyed = any(self.env.get(name) for name in ("CODEX_API_KEY", "OPENAI_API_KEY", "CODEX_ACCESS_TOKEN"))
        if not (keyed or self.files[0].is_file() or settings["model_provider"] or self.spec.args):
            raise self.logged_out()
        if self.spec.sandbox and "stdio" not in probe("exec-server", "--help"):
            raise InputError(f"this codex is too old for the sandbox. Update it (npm install -g {self.package}).")
        if needs_cost:
            self.require_price(self.spec.model or settings["model"].text)

    def variables(self) -> dict[str, str]:
        if not self.files[0].is_file() and (key := self.env.get("OPENAI_API_KEY")):
            return {"CODEX_API_KEY": self.env.get("CODEX_API_KEY", key)}
        return {}
