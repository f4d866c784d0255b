"""What a lever does: it turns the spec's settings into arms, and pins down the cases that they are given."""

import os
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from hydra.utils import get_class
from msgspec.structs import replace

from conf.schema import AgentSpec, CaseSpec, Setting
from pipelines.errors import InputError
from pipelines.plan.arms import Arm
from pipelines.plan.cases import AgentCase, CodeCase
from pipelines.plan.folders import normal_folder
from pipelines.plan.inputs import Inputs
from pipelines.plan.parts import Parts
from pipelines.spec import EXAMPLE, Loaded
from pipelines.system import git
from scorers.design import Traits
from scorers.metrics import Metric

BASELINE = "lever.baseline"
CANDIDATES = "lever.candidates"


Resolved = TypeVar("Resolved", bound=AgentCase | CodeCase)
Other = TypeVar("Other", bound="Lever[Any]")


def lever_class(target: str) -> type["Lever[Any]"]:
    return get_class(target)


class Lever(ABC, Generic[Resolved]):
    traits: Traits = Traits()
    parts: Parts | None = None  # of a screening
    hint: ClassVar[str]  # what a setting looks like, for messages

    def __init__(self, loaded: Loaded) -> None:
        self.loaded, self.spec = loaded, loaded.spec
        self.inputs = Inputs()
        self.withheld_paths: list[Path] = []
        self.withheld_skills: set[str] = set()
        self.cautions: list[str] = []

    def partner(self, kind: type[Other]) -> Other:
        """A lever of another kind, whose inputs and withheld files join this one's."""
        other = kind(self.loaded)
        vars(other).update({name: value for name, value in vars(self).items() if name != "traits"})
        return other

    def with_usual_additions(self, arms: list[Arm], cases: list[Resolved]) -> list[Arm]:
        """With what their agent blocks add."""
        return arms

    @abstractmethod
    def case(self, case: CaseSpec) -> Resolved:
        """The case with its paths and refs resolved."""

    @abstractmethod
    def arms(self, cases: list[Resolved]) -> list[Arm]:
        """The baseline, then the candidates."""

    @abstractmethod
    def check_measurable(self, primary: Metric, cases: list[Resolved]) -> None:
        """Refuse a spec whose primary metric no trial would have, or whose keys would be ignored."""

    def settings(self, *, needs_baseline: bool = True) -> list[tuple[str, Setting]]:
        """The baseline's setting, if there is one, then the candidates', each with its key."""
        lever = self.spec.lever
        if not lever.candidates:
            raise InputError(f"{CANDIDATES} is empty. For lever={lever.kind}, list {self.hint}.")
        if lever.baseline is None and needs_baseline:
            raise InputError(f"{BASELINE} is not set. For lever={lever.kind}, name {self.hint}.")
        baseline = [] if lever.baseline is None else [(BASELINE, lever.baseline)]
        return [*baseline, *((CANDIDATES, candidate) for candidate in lever.candidates)]

    def named(self, *, needs_baseline: bool = True) -> list[tuple[str, str]]:
        """`settings`, for a lever whose settings are all text."""
        return [(key, self.text(key, setting)) for key, setting in self.settings(needs_baseline=needs_baseline)]

    def text(self, key: str, setting: Setting) -> str:
        if not isinstance(setting, str) or not setting:
            raise InputError(f"{key} holds {setting!r}. For lever={self.spec.lever.kind}, name {self.hint}.")
        return setting

    def key_of(self, case: CaseSpec | CodeCase, name: str) -> str:
        """Whether the case took this value from the task, or has its own."""
        return f"task.{name}" if getattr(case, name) == getattr(self.spec.task, name) else f"task.cases.{name}"

    def surroundings(self, case: CaseSpec) -> dict[str, Any]:
        """The keys that say what the case's commands get, resolved."""
        env = case.env or {}
        if unset := [name for name, value in env.items() if value is None and name not in os.environ]:
            raise InputError(f"task.env.{unset[0]} has no value, and your environment has none. Set it in either.")
        resolved: dict[str, Any] = {
            "env": {name: os.environ[name] if value is None else value for name, value in env.items()},
            "dir": normal_folder(case.dir or ".", self.key_of(case, "dir")),
        }
        for name in ("readable", "writable"):
            paths = [self.loaded.path(self.key_of(case, name), path) for path in getattr(case, name)]
            if missing := [path for path in paths if not path.exists()]:
                raise InputError(f"task.{name}: {missing[0]} does not exist. Create it, or take it off the list.")
            resolved[name] = tuple(map(str, paths))
        return resolved

    def repository(self, repo: str, key: str) -> Path:
        if repo.lower() == git.NO_REPOSITORY:
            return git.empty_repository()
        if git.URL.match(repo):
            return git.mirror(repo)
        folder = self.loaded.path(key, repo)
        if folder.parent == EXAMPLE:
            return git.commit_of_folder(folder)
        if (root := git.top_level(folder)) != folder:
            raise InputError(
                f"{key} is {folder}, a folder inside the repository {root}. "
                f"Set it to that root, and task.dir to {folder.relative_to(root)}."
            )
        return root

    def located(self, agent: AgentSpec, key: str, cases: list[AgentCase]) -> AgentSpec:
        """The agent with absolute paths, except for scripts that it will find in the workspace."""

        def program(value: str, name: str, *, on_path: bool) -> str:
            if (on_path and "/" not in value) or Path(value).is_absolute() or len(value) > 255:
                return value
            path = self.loaded.folder_of(f"{key}.{name}") / Path(value).expanduser()
            for case in cases[:1] if name != "bin" else ():
                if git.has_path(Path(case.repo), case.base, os.path.normpath(Path(case.dir, value))):
                    return value
            return str(path) if on_path or path.is_file() else value

        def settings_file(word: str) -> str:
            flag, equals, value = word.rpartition("=")
            return flag + equals + program(value, "args", on_path=False) if value.endswith(".json") else word

        head = [program(value, "argv", on_path=index == 0) for index, value in enumerate(agent.argv[:2])]
        return replace(
            agent,
            bin=agent.bin and program(agent.bin, "bin", on_path=True),
            argv=(*head, *agent.argv[2:]),
            args=tuple(map(settings_file, agent.args)),
            readable=tuple(str(self.loaded.path(f"{key}.readable", path)) for path in agent.readable),
            writable=tuple(str(self.loaded.path(f"{key}.writable", path)) for path in agent.writable),
        )
