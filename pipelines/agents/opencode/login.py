"""The user's login to OpenCode, and the settings that go with it."""

import re
from pathlib import Path

from pipelines.agents.events import Json
from pipelines.agents.login import Login, Probe
from pipelines.errors import InputError

PROVIDER_SETTINGS = ("provider", "model", "small_model", "enabled_providers", "disabled_providers")


class OpenCodeLogin(Login):
    package = "opencode-ai"
    mend = "Run `opencode auth login`, or set the provider's API key."

    @property
    def folders(self) -> list[Path]:
        data, config = self.path("XDG_DATA_HOME", ".local/share"), self.path("XDG_CONFIG_HOME", ".config")
        return [data / "opencode", config / "opencode"]

    @property
    def files(self) -> list[Path]:
        return [self.folders[0] / "auth.json"]

    def settings(self) -> Json:
        files = [self.folders[1] / name for name in ("config.json", "opencode.json", "opencode.jsonc")]
        files += [Path(file)] if (file := self.env.get("OPENCODE_CONFIG")) else []
        sources = [*map(Json.load_settings, files), Json.parse(self.env.get("OPENCODE_CONFIG_CONTENT", ""))]
        return Json({key: value for source in sources for key, value in source.only(*PROVIDER_SETTINGS).items()})

    @property
    def model(self) -> str:
        return self.spec.model or self.settings()["model"].text

    def check(self, probe: Probe, *, needs_cost: bool) -> None:
        if not (model := self.model):
            raise InputError("opencode would pick a model by itself. Set agent.model to one from `opencode models`.")
        listing = re.split(r"^(\S+/\S+)$", probe("models", "--verbose"), flags=re.M)
        models = dict(zip(listing[1::2], listing[2::2], strict=True))
        if models and model not in models:
            raise InputError(
                f"agent.model: opencode cannot use {model!r}. Choose a PROVIDER/MODEL from `opencode models`. "
                f"If its provider is missing there: {self.mend}"
            )
        if needs_cost and not Json.parse(models.get(model, ""))["cost"]["output"]:
            self.require_price(model)
