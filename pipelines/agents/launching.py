"""The pieces from which an agent CLI's command line, environment and home are made."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pipelines.agents.events import Json
from pipelines.system.environment import user_environment

# A CLI's own variables are personal settings, or left by a CLI that started leverlab. Only a login's pass.
CLI_VARIABLE = re.compile(r"(CLAUDE|CODEX|OPENCODE).*|GEMINI_(CLI.*|SANDBOX.*|.*SYSTEM_MD)|SANDBOX|(AI_)?AGENT")
LOGIN_VARIABLE = re.compile(
    r"CLAUDE_CODE_(OAUTH_(TOKEN|REFRESH_TOKEN|SCOPES)|CLIENT_(CERT|KEY.*)|SKIP_\w+_AUTH|DISABLE_EXPERIMENTAL_BETAS"
    r"|USE_(BEDROCK|VERTEX|FOUNDRY|MANTLE|\w*AWS))|CODEX_(API_KEY|ACCESS_TOKEN|CA_CERTIFICATE)"
    r"|OPENCODE_(API_KEY|AUTH_CONTENT)|GEMINI_CLI_(CUSTOM_HEADERS|USE_COMPUTE_ADC)"
)
PROVIDER_VARIABLE = re.compile(r"(ANTHROPIC|CLAUDE|OPENAI|CODEX|GEMINI|OPENCODE|OPENROUTER)_.*|GOOGLE_API_KEY")
PROBE_SECONDS = 120

Schema = dict[str, Any]


@dataclass(frozen=True)
class Launch:
    args: Sequence[str]
    env: dict[str, str] = field(default_factory=dict)  # for the CLI alone, not for the commands that it runs


def inherited_environment() -> dict[str, str]:
    given = user_environment().items()
    return {name: value for name, value in given if LOGIN_VARIABLE.fullmatch(name) or not CLI_VARIABLE.fullmatch(name)}


def write(file: Path, content: object) -> Path:
    """Text as it is, anything else as JSON."""
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    file.write_text(str(Json(content)), encoding="utf-8")
    return file


def append(file: Path, text: str) -> None:
    write(file, (file.read_text(encoding="utf-8") if file.exists() else "") + text)


def option(flag: str, value: object) -> list[str]:
    return [] if value is None else [f"{flag}={value}"]


def split_option(args: Sequence[str], flag: str) -> tuple[list[str], list[str]]:
    """The values that follow this flag, up to the next flag; and the other arguments."""
    values, others, is_value = [], [], False
    for word in args:
        name, _, value = word.partition("=")
        is_value = name == flag or (is_value and not word.startswith("-"))
        if not is_value:
            others.append(word)
        elif name != flag or value:
            values.append(value if name == flag else word)
    return values, others
