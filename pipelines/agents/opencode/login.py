"""The user's login to OpenCode, and the settings that go with it."""

import math
import re
from pathlib import Path

from pipelines.agents import aws
from pipelines.agents.events import Json
from pipelines.agents.login import Login, Probe, at_host
from pipelines.errors import InputError

PROVIDER_SETTINGS = ("provider", "model", "small_model", "enabled_providers", "disabled_providers")
BEDROCK = "amazon-bedrock"
WITHOUT_SUBSCRIPTIONS = ("anthropic",)  # it ignores such a login of theirs
ODD_VARIABLES = {"google": ["GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY"]}


class OpenCodeLogin(Login):
    package = "opencode-ai"
    mend = "Run `opencode auth login`, or set the provider's API key."
    least_version = "1.17.0"  # earlier ones may end before they print the answer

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
        self.check_aws()
        if needs_cost and not Json.parse(models.get(model, ""))["cost"]["output"]:
            self.require_price(model)

    @property
    def provider(self) -> str:
        return self.model.partition("/")[0]

    @property
    def options(self) -> Json:
        return self.settings()["provider"][self.provider]["options"]

    @property
    def stored(self) -> Json:
        """What `opencode auth login` left for the provider."""
        return (Json.parse(self.env.get("OPENCODE_AUTH_CONTENT", "")) or Json.load(self.files[0]))[self.provider]

    @property
    def is_subscribed(self) -> bool:
        return self.stored["type"].text == "oauth" and self.provider not in WITHOUT_SUBSCRIPTIONS

    def payer(self) -> str:
        provider, options = self.provider, self.options
        if self.is_subscribed:
            return f"your {provider} subscription"
        host = at_host(options["baseURL"].text)
        if named := re.fullmatch(r"\{env:(\w+)\}", options["apiKey"].text):
            return f"the key in {named[1]}{host}"
        if options["apiKey"]:
            return f"the {provider} key in OpenCode's settings{host}"
        if self.stored["key"]:
            return f"the {provider} key that `opencode auth login` stored{host}"
        if provider == BEDROCK:
            return aws.payer(self.env, options["profile"].text)
        usual = ODD_VARIABLES.get(provider, [f"{provider.upper().replace('-', '_')}_API_KEY"])
        names = [name.text for name in self.settings()["provider"][provider]["env"]] or usual
        if variable := next(filter(self.env.get, names), None):
            return f"the key in {variable}{host}"
        return f"the {provider} account that OpenCode finds in your environment, if it needs one{host}"

    def passed_over(self) -> str | None:
        is_ignored = self.stored["type"].text == "oauth" and not self.is_subscribed
        return f"your {self.provider} subscription, which OpenCode cannot use" if is_ignored else None

    def aws_profile(self) -> str | None:
        if self.provider != BEDROCK or self.stored["key"]:
            return None
        return aws.profile_in(self.env, self.options["profile"].text)

    def stale_at(self) -> float:
        """A login that never expires says 0. One that is given in a variable is not read again."""
        if not self.is_subscribed or self.env.get("OPENCODE_AUTH_CONTENT"):
            return math.inf
        return self.stored["expires"].number / 1000 or math.inf
