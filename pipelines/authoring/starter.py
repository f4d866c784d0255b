"""What a repository offers for a first spec: its commands, its skills, and any benchmarks that it has."""

import re
import shutil
from functools import cached_property
from pathlib import Path

from pipelines.agents.skills import SKILL_FILE
from pipelines.authoring.snapshots import TEST_MATERIAL, Committed, Working
from pipelines.authoring.toolchains import Toolchain, detect
from pipelines.authoring.toolchains.compiled import make_targets
from pipelines.authoring.writing import Document, relative
from pipelines.errors import InputError
from pipelines.levers.skill import PROJECT_FOLDERS, skills_in
from pipelines.spec.composition import cli_kinds, compose_spec
from pipelines.system import git

STARTER_CASE = {
    "id": "starter",
    "prompt": "Find one real bug or unhandled edge case in this project. Fix it, and add a test that shows the fix.",
}
BENCHMARK = re.compile(r"(bench|benches|benchmarks?|evals?)(/|\.\w+$)|asv\.conf\.json$|promptfooconfig\.\w+$", re.I)


def installed_agent() -> str:
    """The default agent, unless only another CLI is installed."""
    default = compose_spec({}, []).agent.kind
    programs = sorted(cli_kinds().items(), key=lambda item: item[0] != default)
    return next((kind for kind, program in programs if shutil.which(program)), default)


class Project:
    """Commands come from the last commit, since that is all that a workspace holds."""

    def __init__(self, folder: Path) -> None:
        if not (folder := folder.expanduser().resolve()).is_dir():
            raise InputError(f"{folder} is not a folder. Name the folder of a git repository.")
        self.root = git.top_level(folder)
        try:
            self.head = Committed(self.root, git.resolve(self.root, "HEAD", "HEAD"))
        except InputError:
            raise InputError(f"{self.root} has no commit yet, and trials start from one. Commit first.") from None

    @cached_property
    def toolchain(self) -> Toolchain:
        return detect(self.head)

    @cached_property
    def skills(self) -> list[Path]:
        paths = TEST_MATERIAL.match_files(Working(self.root).paths, negate=True)
        elsewhere = [(self.root / path).parent for path in paths if path.endswith(f"/{SKILL_FILE}")]
        return list(dict.fromkeys(skill.resolve() for skill in (*skills_in(self.root, PROJECT_FOLDERS), *elsewhere)))

    @cached_property
    def benchmarks(self) -> list[str]:
        found = [match[0] for path in self.head.paths if (match := BENCHMARK.match(path))]
        found += [f"make {target}" for target in sorted(make_targets(self.head)) if target.startswith("bench")]
        found += [
            f"npm run {name}"
            for name in re.findall(r'"(bench(?:marks?)?)"\s*:\s*"[a-z]', self.head.text("package.json"))
        ]
        return list(dict.fromkeys(found))

    def document(self, spec: Path, skill: Path | None = None) -> Document:
        """A spec that runs: of this skill, else of the repository's first, else of two identical arms."""
        task = {"repo": relative(self.root, spec), **self.toolchain.commands, "cases": [STARTER_CASE]}
        return first_spec(task, spec, skill or next(iter(self.skills), None), self.root)


def first_spec(task: Document, spec: Path, skill: Path | None, root: Path) -> Document:
    question: Document = {"name": "noise-floor", "hypothesis": "Two identical arms do not differ."}
    lever: Document = {"kind": "none"}
    if skill:
        gain = "raises the pass rate" if task.get("test") else "makes the work better"
        question = {"name": skill.name, "hypothesis": f"The skill {skill.name} {gain}."}
        near = skill.is_relative_to(root) or skill.is_relative_to(spec.parent)
        lever = {"kind": "skill", "candidates": [relative(skill, spec) if near else str(skill)]}
    return question | {"k": 15, "stop": "early", "agent": {"kind": installed_agent()}, "lever": lever, "task": task}
