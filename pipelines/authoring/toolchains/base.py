"""What is known of how a project is built and tested."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from pathspec import GitIgnoreSpec

COMMAND_KEYS = ("setup", "test", "lint", "build")


@dataclass(frozen=True)
class Toolchain:
    language: str
    setup: str | None = None
    test: str | None = None
    lint: str | None = None
    build: str | None = None
    # From some test files to a command that runs only those, if there is one.
    narrowed: Callable[[Sequence[str]], str | None] = field(default=lambda _: None, compare=False)
    dir: str = "."  # where the commands run

    @property
    def commands(self) -> dict[str, str]:
        return {key: command for key in COMMAND_KEYS if (command := getattr(self, key))}


def on_files(command: str, *patterns: str) -> Callable[[Sequence[str]], str | None]:
    """For a runner that takes test files as arguments."""

    def narrowed(paths: Sequence[str]) -> str | None:
        files = [
            f"./{path}" if path[0] == "-" else path for path in GitIgnoreSpec.from_lines(patterns).match_files(paths)
        ]
        return f"{command} {shlex.join(files)}" if files else None

    return narrowed
