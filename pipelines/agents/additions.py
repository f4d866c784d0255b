"""What is added to an agent, from the plan's record of it to the settings of one attempt."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec import Struct

from pipelines.agents.watching import Watch


class Addition(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """An agent takes it if it has the method `add_<kind>`."""

    kind: str
    name: str  # it replaces another of the same kind and name
    input: str | None = None  # one of the plan's
    extras: dict[str, str] = {}  # the inputs that it refers to, by the path at which it expects each
    options: dict[str, Any] = {}


@dataclass(frozen=True, kw_only=True)
class Added:
    """An addition on the machine that runs the trial. Its paths are off limits to the agent, so it is copied again."""

    kind: str
    name: str
    copy: Path = Path()
    source: Path = Path()  # the user's own, which alone has its secrets
    extras: dict[str, Path] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)
    is_lever: bool = True  # else every arm has it


@dataclass
class Setup:
    """What the additions ask of one attempt."""

    args: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)  # in the CLI's own form
    programs: list[Path] = field(default_factory=list)  # of the user's, that servers and hooks run
    folders: list[Path] = field(default_factory=list)  # in the scratch folder, for the CLI's file tools to read
    skill: Path | None = None
    watches: list[Watch] = field(default_factory=list)

    def set(self, **settings: Any) -> None:
        self.settings = merged(self.settings, settings)

    @property
    def of_lever(self) -> list[Watch]:
        return [watch for watch in self.watches if watch.is_lever]


def merged(first: Any, second: Any) -> Any:
    """Blocks and lists are joined; of two other values, the second wins."""
    if isinstance(first, dict) and isinstance(second, dict):
        return first | {key: merged(first.get(key), value) for key, value in second.items()}
    return first + second if isinstance(first, list) and isinstance(second, list) else second
