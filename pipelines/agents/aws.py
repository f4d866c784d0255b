"""The keys by which a CLI reaches Bedrock.

A CLI would start a profile's `credential_process` through a shell, and so in the sandbox for commands, which has
neither `~/.aws` nor the network. So it runs outside, and the CLI alone gets copies of the settings, with the keys.
"""

import configparser
import re
from collections.abc import Mapping
from pathlib import Path

from pipelines.agents.events import Json
from pipelines.agents.key_commands import run_key_command
from pipelines.errors import HarnessError
from pipelines.sandboxes import places
from pipelines.sandboxes.bridged import SETTINGS_FOLDER

FIELDS = {
    "AWS_ACCESS_KEY_ID": "AccessKeyId",
    "AWS_SECRET_ACCESS_KEY": "SecretAccessKey",
    "AWS_SESSION_TOKEN": "SessionToken",
}
FILES = {"AWS_CONFIG_FILE": "config", "AWS_SHARED_CREDENTIALS_FILE": "credentials"}
COPIES = {variable: str(SETTINGS_FOLDER / f"aws-{name}") for variable, name in FILES.items()}
PROCESS = "credential_process"


def keys_from(setting: str, command: str, env: Mapping[str, str]) -> dict[str, str]:
    """What the command prints, by the names of AWS's variables."""
    printed = Json.parse(run_key_command(setting, command, env))
    keys = {name: (printed["Credentials"] or printed)[field].text for name, field in FIELDS.items()}
    if not (keys["AWS_ACCESS_KEY_ID"] and keys["AWS_SECRET_ACCESS_KEY"]):
        raise HarnessError(f"{setting} did not print JSON with an AccessKeyId and a SecretAccessKey. Mend it.")
    return keys


def profile_in(env: Mapping[str, str], chosen: str = "") -> str | None:
    """The one that signs a request to Bedrock, unless variables do. `chosen` is by the CLI's own settings."""
    if env.get("AWS_BEARER_TOKEN_BEDROCK"):
        return None
    return chosen or env.get("AWS_PROFILE") or (None if env.get("AWS_ACCESS_KEY_ID") else "default")


def payer(env: Mapping[str, str], chosen: str = "") -> str:
    if profile := profile_in(env, chosen):
        return f"your AWS account, through the profile {profile}"
    variable = "AWS_BEARER_TOKEN_BEDROCK" if env.get("AWS_BEARER_TOKEN_BEDROCK") else "AWS_ACCESS_KEY_ID"
    return f"your AWS account, through {variable}"


def without_profile(env: Mapping[str, str]) -> dict[str, str]:
    """Changes that let keys in variables sign: a profile that is named would win over them. Its region stays."""
    if not (name := env.get("AWS_PROFILE")):
        return {}
    region = env.get("AWS_REGION") or env.get("AWS_DEFAULT_REGION") or Profile(name, env).setting(name, "region")
    return {"AWS_PROFILE": ""} | ({"AWS_REGION": region} if region else {})


class Profile:
    def __init__(self, name: str, env: Mapping[str, str]) -> None:
        self.env = env
        self.files = {name: read(env.get(variable) or f"~/.aws/{name}", env) for variable, name in FILES.items()}
        followed: list[str] = []
        while name and name not in followed:  # a role is assumed with the keys of another profile
            followed.append(name)
            name = self.setting(name, "source_profile")
        self.source = followed[-1]
        has_keys = self.setting(self.source, "aws_access_key_id")
        self.process = "" if has_keys else self.setting(self.source, PROCESS)

    def sections(self, profile: str) -> list[configparser.SectionProxy]:
        """The one that wins is first."""
        named = re.compile(rf"(profile\s+)?([\"']?){re.escape(profile)}\2")
        return [file[name] for file in reversed(self.files.values()) for name in file if named.fullmatch(name.strip())]

    def setting(self, profile: str, key: str) -> str:
        return next((section[key] for section in self.sections(profile) if section.get(key)), "")

    def ask(self) -> dict[str, str]:
        return keys_from(f"{PROCESS} of the AWS profile {self.source}", self.process, self.env)

    def write_copies(self, keys: Mapping[str, str], folder: Path) -> None:
        for section in self.sections(self.source):
            section.pop(PROCESS, None)
        self.files["credentials"][self.source] = {name.lower(): key for name, key in keys.items() if key}
        for variable, name in FILES.items():
            with (folder / Path(COPIES[variable]).name).open("w", encoding="utf-8") as copy:
                self.files[name].write(copy)


def read(path: str, env: Mapping[str, str]) -> configparser.ConfigParser:
    """Empty where it cannot be parsed: the CLI then reads the user's own file, and says what is wrong."""
    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True, default_section="")
    try:
        parser.read(places.home(env) / path.removeprefix("~/"), encoding="utf-8")
    except (configparser.Error, UnicodeError):
        parser.clear()
    return parser
