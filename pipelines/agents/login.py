"""How a CLI reaches the user's provider: all that is taken from the user's own set-up of it."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import ClassVar

from conf.schema import AgentSpec
from pipelines.agents.base import Attempt
from pipelines.agents.events import Json
from pipelines.agents.pricing import is_priced
from pipelines.errors import InputError
from pipelines.sandboxes import places
from pipelines.system.environment import user_environment

LOGIN_FIELD = re.compile(r"(token|key|secret|authorization|^access|^refresh)$", re.I)
NAMED_FILE = re.compile(r"(?:.*\{file:)?(~?/[^}]+)\}?")

Probe = Callable[..., str]  # the output of the CLI with these arguments


class Login(ABC):
    package: ClassVar[str]  # the CLI's, on npm
    mend: ClassVar[str]  # how to log in

    def __init__(self, spec: AgentSpec) -> None:
        self.spec = spec

    @property
    @abstractmethod
    def folders(self) -> list[Path]:
        """Where the user's own set-up of this CLI is."""

    @property
    @abstractmethod
    def files(self) -> list[Path]: ...

    @abstractmethod
    def settings(self) -> Json:
        """What is carried over from the user's settings to reach their provider."""

    @abstractmethod
    def check(self, probe: Probe, *, needs_cost: bool) -> None:
        """Raise `InputError` if there is none, or if the cost is needed and could not be known."""

    def check_version(self, version: str | None) -> None:  # noqa: B027
        """Raise `InputError` if the CLI is too old."""

    def describe(self) -> str:
        return "a login was found, but not tried"

    def variables(self) -> dict[str, str]:
        """For the CLI alone, not for the commands that it runs."""
        return {}

    def in_use(self, attempt: Attempt) -> AbstractContextManager[object]:
        """Held while the CLI runs."""
        return nullcontext()

    @property
    def env(self) -> dict[str, str]:
        return user_environment() | self.spec.env

    @property
    def home(self) -> Path:
        return places.home(self.env)

    def path(self, variable: str, usual: str) -> Path:
        return Path(self.env.get(variable) or self.home / usual).absolute()

    def named_files(self) -> list[str]:
        """The paths in the settings, such as a certificate's or OpenCode's `{file:~/key}`."""
        named = (NAMED_FILE.fullmatch(value) for _, value in self.settings().leaves())
        return [str(self.home / match[1].removeprefix("~/")) for match in named if match]

    def secrets(self) -> list[str]:
        sources = [self.settings(), *map(Json.load, self.files)]
        fields = [leaf for source in sources for leaf in source.leaves() if leaf[0] != "env_key"]
        return [value for name, value in fields if LOGIN_FIELD.search(name)]

    def require_price(self, model: str | None) -> None:
        if model and not is_priced(model):
            raise InputError(
                f"no price is known for {model!r} on {self.spec.kind}, so its cost cannot be measured. Drop budget_usd "
                "and primary=cost_usd, choose another model, or update the prices (pip install -U genai-prices)."
            )

    def logged_out(self) -> InputError:
        return InputError(f"{self.spec.kind} is not logged in. {self.mend}")
