"""The user's login to Claude Code, and the settings that go with it."""

from pathlib import Path

from conf.schema import AgentSpec
from pipelines.agents.asking import spare_attempt
from pipelines.agents.events import Json
from pipelines.agents.launching import LOGIN_VARIABLE, PROBE_SECONDS
from pipelines.agents.login import Login, Probe
from pipelines.errors import HarnessError
from pipelines.sandboxes import Unconfined
from pipelines.system.supervisor import Supervisor, shell, tail

PROVIDER_PREFIXES = ("ANTHROPIC_", "AWS_", "CLOUD_ML_", "GOOGLE_", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "NODE_")
KEY_VARIABLES = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
AWS_FIELDS = {
    "AWS_ACCESS_KEY_ID": "AccessKeyId",
    "AWS_SECRET_ACCESS_KEY": "SecretAccessKey",
    "AWS_SESSION_TOKEN": "SessionToken",
}
OWN_MODELS = ("claude", "sonnet", "opus", "haiku", "default")


class ClaudeLogin(Login):
    package = "@anthropic-ai/claude-code"
    mend = "Run `claude auth login`, or set ANTHROPIC_API_KEY."

    def __init__(self, spec: AgentSpec) -> None:
        super().__init__(spec)
        self._issued: list[str] = []  # by the user's helpers

    @property
    def config_folder(self) -> Path:
        return self.path("CLAUDE_CONFIG_DIR", ".claude")

    @property
    def login_folder(self) -> str:
        """Empty for the usual one: any other value would name another entry of the macOS keychain."""
        return self.env.get("CLAUDE_SECURESTORAGE_CONFIG_DIR", self.env.get("CLAUDE_CONFIG_DIR", ""))

    @property
    def folders(self) -> list[Path]:
        return [self.config_folder]

    @property
    def files(self) -> list[Path]:
        return [Path(self.login_folder or self.home / ".claude", ".credentials.json")]

    def settings(self) -> Json:
        settings = Json.load(self.config_folder / "settings.json")
        state = Json.load(self.path("CLAUDE_CONFIG_DIR", "") / ".claude.json")
        env = {
            name: str(value)
            for name, value in settings["env"].items()
            if (name.startswith(PROVIDER_PREFIXES) or LOGIN_VARIABLE.fullmatch(name)) and name not in self.spec.env
        }
        kept = settings.only("model", "apiKeyHelper", "awsCredentialExport")
        return Json({"env": env, "settings": kept, "state": state.only("primaryApiKey", "oauthAccount")})

    def check(self, probe: Probe, *, needs_cost: bool) -> None:
        if Json.parse(probe("auth", "status"))["loggedIn"].value is False and not self.spec.args:
            raise self.logged_out()
        if needs_cost and not any(name in (self.spec.model or "default") for name in OWN_MODELS):
            self.require_price(self.spec.model)

    def preferences(self) -> dict[str, object]:
        """For the settings file of the CLI's home, which its commands can read."""
        return self.settings()["settings"].only("model")

    def variables(self) -> dict[str, str]:
        carried = self.settings()
        env = {name: value.text for name, value in carried["env"].items()}
        return env | self.stored_keys(carried, self.env | env)

    def stored_keys(self, carried: Json, env: dict[str, str]) -> dict[str, str]:
        """As variables, which its commands do not get. They can read its home, and a helper would run among them."""
        keys = {}
        if helper := carried["settings"]["apiKeyHelper"].text:
            key = self.ask_helper("apiKeyHelper", helper, env)
            keys = {name: env.get(name) or key for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")}
        elif key := carried["state"]["primaryApiKey"].text:
            subscribed = Json.load(self.files[0])["claudeAiOauth"]
            keys = {} if subscribed or any(map(env.get, KEY_VARIABLES)) else {"ANTHROPIC_API_KEY": key}
        if helper := carried["settings"]["awsCredentialExport"].text:
            exported = Json.parse(self.ask_helper("awsCredentialExport", helper, env))
            keys |= {name: (exported["Credentials"] or exported)[field].text for name, field in AWS_FIELDS.items()}
        self._issued.extend(key for key in keys.values() if key not in self._issued)
        return keys

    def ask_helper(self, setting: str, command: str, env: dict[str, str]) -> str:
        """The user's own command, so it runs with the user's rights, away from the workspace."""
        with Supervisor() as supervisor, spare_attempt("", supervisor, PROBE_SECONDS) as attempt:
            if not attempt.launch(Unconfined(), shell(command), attempt.policy(env)).ok:
                raise HarnessError(f"{setting} in Claude Code's settings failed: {tail(attempt.stderr, 300)}")
            return tail(attempt.stdout, 1 << 20)

    def secrets(self) -> list[str]:
        return [*super().secrets(), *self._issued]
