"""What is known of how a project is built and tested."""

import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from pipelines.authoring.toolchains.layout import way
from pipelines.system.paths import inside, joined

COMMAND_KEYS = ("setup", "test", "lint", "build")


class Step(NamedTuple):
    folder: str
    command: str


Narrowing = Callable[[Sequence[str]], Sequence[Step]]  # from some test files to the steps that run only those


@dataclass(frozen=True)
class Toolchain:
    """All of its folders and paths count from the same root."""

    language: str
    steps: Mapping[str, Sequence[Step]] = field(default_factory=dict)  # by the keys of the commands
    narrowing: Narrowing = field(default=lambda _: (), compare=False)
    dir: str = "."  # where the commands start

    @classmethod
    def of(cls, language: str, narrowing: Narrowing = lambda _: (), **commands: str | None) -> "Toolchain":
        return cls(language, {key: [Step(".", command)] for key, command in commands.items() if command}, narrowing)

    @property
    def setup(self) -> str | None:
        return script(self.steps.get("setup", ()), self.dir)

    @property
    def test(self) -> str | None:
        return script(self.steps.get("test", ()), self.dir, runs_all=True)

    @property
    def lint(self) -> str | None:
        return script(self.steps.get("lint", ()), self.dir)

    @property
    def build(self) -> str | None:
        return script(self.steps.get("build", ()), self.dir)

    @property
    def commands(self) -> dict[str, str]:
        """As a spec's task has them."""
        place = {"dir": self.dir} if self.dir != "." else {}
        return place | {key: command for key in COMMAND_KEYS if (command := getattr(self, key))}

    def narrowed(self, paths: Sequence[str]) -> str | None:
        """A command that runs only these test files, if there is one."""
        return script(self.narrowing(paths), self.dir, runs_all=True)

    def with_steps(self, **steps: Sequence[Step]) -> "Toolchain":
        return replace(self, steps={**self.steps, **steps})

    def under(self, folder: str) -> "Toolchain":
        """The same, counted from a root that has this one's root as `folder`."""

        def moved(steps: Iterable[Step]) -> list[Step]:
            return [Step(joined(folder, step.folder), step.command) for step in steps]

        return Toolchain(
            self.language,
            {key: moved(steps) for key, steps in self.steps.items()},
            lambda paths: moved(self.narrowing(inside(folder, paths))),
            joined(folder, self.dir),
        )


def together(parts: Sequence[Toolchain]) -> Toolchain:
    """Parts in different folders start from the root. A step that they share is done once."""

    def narrowing(paths: Sequence[str]) -> list[Step]:
        steps: list[Step] = []
        for part in parts:
            inner = [other.dir for other in parts if other.dir != part.dir and inside(part.dir, [other.dir])]
            own = [path for path in paths if not any(inside(folder, [path]) for folder in inner)]
            steps += part.narrowing(own) or part.steps.get("test", ())
        return steps

    return Toolchain(
        " and ".join(dict.fromkeys(part.language for part in parts)),
        {key: [step for part in parts for step in part.steps.get(key, ())] for key in COMMAND_KEYS},
        narrowing if len(parts) > 1 else parts[0].narrowing,
        parts[0].dir if len({part.dir for part in parts}) == 1 else ".",
    )


def script(steps: Iterable[Step], start: str, *, runs_all: bool = False) -> str | None:
    """With `runs_all`, one package's failure does not keep the next one's tests from being read."""
    lines = []
    for folder, command in dict.fromkeys(steps):
        lines.append(command if folder == start else f"cd {shlex.quote(way(start, folder))} && {command}")
        start = folder
    if runs_all and len(lines) > 1:
        return "; ".join(["failed=0", *(f"{line} || failed=1" for line in lines), "exit $failed"])
    return " && ".join(lines) or None


def on_files(command: str, *patterns: str) -> Narrowing:
    """For a runner that takes test files as arguments."""

    def narrowing(paths: Sequence[str]) -> list[Step]:
        files = [
            f"./{path}" if path[0] == "-" else path for path in GitIgnoreSpec.from_lines(patterns).match_files(paths)
        ]
        return [Step(".", f"{command} {shlex.join(files)}")] if files else []

    return narrowing
