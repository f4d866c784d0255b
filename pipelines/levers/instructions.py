"""An instructions file against the repository as it is, against another file, or against none."""

import os
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from conf.schema import AgentSpec
from pipelines.agents import Agent, make_agent
from pipelines.agents.additions import Addition
from pipelines.agents.base import USUAL_INSTRUCTIONS
from pipelines.errors import InputError
from pipelines.levers.adding import NONE, AdditionLever
from pipelines.levers.links import IMPORT, reached
from pipelines.plan import AgentCase, Arm
from pipelines.system import git
from pipelines.system.paths import upwards
from scorers.design import Traits


def root_names(agent: Agent) -> list[str]:
    return [agent.instructions_file, *agent.other_instructions]


def starting_folders(cases: list[AgentCase]) -> list[str]:
    """Those whose instructions a CLI reads as it starts."""
    return upwards(*(case.dir for case in cases))


def paths_in(folders: Sequence[str], agent: Agent) -> list[str]:
    return [str(PurePosixPath(folder, name)) for folder in folders for name in root_names(agent)]


def own_path(file: Path, repo: Path, agent: Agent, folders: Sequence[str] = (".",)) -> str | None:
    """Where a file lies, if it is one of the repository's instructions and not a draft of them."""
    if repo not in file.parents:
        return None
    path, roots = file.relative_to(repo), [repo / name for name in paths_in(folders, agent) if (repo / name).is_file()]
    imported = reached(roots, IMPORT, lambda one: repo in one.parents)
    is_rule = any(path.is_relative_to(Path(folder, ".claude/rules")) for folder in folders)
    if is_rule or file in map(Path.resolve, (*roots, *imported)):
        return str(path)
    if path.name not in USUAL_INSTRUCTIONS or len(path.parts) == 1:
        return None
    beside = git.split_paths(git.git(repo, "ls-files", "-z", "--", f":(literal){path.parent}"))
    return str(path) if any(not name.endswith(".md") for name in beside) else None  # among code, it is about that


def committed(case: AgentCase, path: str) -> bytes | None:
    return git.file_at(Path(case.repo), case.base, path)


class InstructionsLever(AdditionLever):
    traits = Traits(noun="instructions file")
    hint = f"a Markdown file, or {NONE}"
    nothing = "the repository's own"

    @property
    def path(self) -> str | None:
        if not (given := self.spec.lever.options.get("path")):
            return None
        if (path := PurePosixPath(os.path.normpath(str(given)))).is_absolute() or {"..", ".git"} & {*path.parts}:
            raise InputError(f"lever.path is {given}. Give a path from the repository's root, such as pkg/AGENTS.md.")
        return str(path)

    def name_of(self, key: str, given: str) -> str:
        return NONE if given.lower() == NONE else super().name_of(key, given)

    def arms(self, cases: list[AgentCase]) -> list[Arm]:
        """One that leaves the instructions as they are committed thus turns out the same as the baseline."""
        return [
            replace(arm, additions=()) if all(self.changes_nothing(one, cases) for one in arm.additions) else arm
            for arm in super().arms(cases)
        ]

    def changes_nothing(self, addition: Addition, cases: list[AgentCase]) -> bool:
        content = Path(self.inputs[addition.input].source).read_bytes() if addition.input else None
        bases = {case.checkout: case for case in cases}.values()
        return not addition.extras and all(
            not case.files and committed(case, addition.name) == content for case in bases
        )

    def additions(self, key: str, given: str, agent: AgentSpec, cases: list[AgentCase]) -> list[Addition]:
        cli, repo = make_agent(agent), Path(cases[0].repo)
        if given.lower() == NONE:
            paths = [self.path] if self.path else paths_in(starting_folders(cases), cli)
            return [Addition(kind="instructions", name=path, options={"is_removal": True}) for path in paths]
        if not (file := self.loaded.path(key, given)).is_file():
            raise InputError(f"{key}: the instructions file {file} does not exist. Name a Markdown file.")
        own = own_path(file, repo, cli, starting_folders(cases))
        # The repository's own is tried against itself as committed, which must therefore stay.
        if not own and not (self.path and file == (repo / self.path).resolve()):
            self.withheld_paths.append(file)
        path = self.path or own or self.root_file(cli, cases[0])
        return [
            Addition(kind="instructions", name=path, input=self.copy_of(file), extras=self.imports(file, path, cases))
        ]

    def root_file(self, agent: Agent, case: AgentCase) -> str:
        """The one that a draft takes the place of."""
        names = [name for name in root_names(agent) if Path(name).name == agent.instructions_file]
        return next((name for name in names if committed(case, name) is not None), agent.instructions_file)

    def imports(self, file: Path, path: str, cases: list[AgentCase]) -> dict[str, str]:
        """The Markdown that it imports, where a workspace would lack that or have an older text."""
        found, repo = {}, Path(cases[0].repo)
        for source in reached([file], IMPORT, lambda one: one.suffix.lower() == ".md"):
            target = os.path.normpath(Path(path).parent / os.path.relpath(source, file.parent))
            if target.startswith("..") or target == path:
                continue
            is_edited = source == repo / target and git.git(repo, "status", "--porcelain", "--", f":(literal){target}")
            if is_edited or any(committed(case, target) is None for case in cases):
                found[target] = self.copy_of(source)
        return found
