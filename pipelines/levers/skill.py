"""A skill against none, or against another."""

from pathlib import Path

from conf.schema import AgentSpec
from pipelines.agents.additions import Skill
from pipelines.errors import InputError
from pipelines.levers.agent import AgentLever
from pipelines.plan import AgentCase, Arm
from pipelines.plan.inputs import Input
from pipelines.system.files import content_hash
from pipelines.workspaces.history import SKILL_NAME

SKILL_FILE = "SKILL.md"
SKILL_FOLDERS = (".claude/skills", ".agents/skills", ".codex/skills", ".gemini/skills", ".opencode/skills")
PROJECT_FOLDERS = ("skills", *SKILL_FOLDERS)
HOME_FOLDERS = (*SKILL_FOLDERS, ".config/opencode/skills", ".claude/plugins/cache/*/*/*/skills")


def skills_in(root: Path, folders: tuple[str, ...]) -> list[Path]:
    return [file.parent for folder in folders for file in sorted(root.glob(f"{folder}/*/{SKILL_FILE}"))]


def find_skill(given: str, folder: Path, projects: list[Path]) -> Path:
    """A skill by its path from the folder, else by its name in these projects, else in the user's home."""
    path = (folder / Path(given).expanduser()).resolve()
    path = path.parent if path.name == SKILL_FILE else path
    if (path / SKILL_FILE).is_file():
        return path
    in_projects = [skill for project in projects for skill in skills_in(project, PROJECT_FOLDERS)]
    for installed in (in_projects, skills_in(Path.home(), HOME_FOLDERS)):
        versions = {content_hash(skill): skill.resolve() for skill in reversed(installed) if skill.name == given}
        if len(versions) > 1:
            places = " and ".join(map(str, versions.values()))
            raise InputError(f"different skills are installed as {given!r}: {places}. Give the path of one.")
        if versions:
            return versions.popitem()[1]
    if path.is_dir():
        raise InputError(f"the skill {path} has no {SKILL_FILE}. Add one, named exactly so, or name another folder.")
    raise InputError(
        f"there is no skill {given!r}: {path} does not exist, and none of that name is installed. "
        f"Name a folder that holds a {SKILL_FILE}."
    )


class SkillLever(AgentLever):
    hint = f"a folder with a {SKILL_FILE}, or an installed skill's name"

    def arms(self, cases: list[AgentCase]) -> list[Arm]:
        agent = self.agent(cases)
        arms = [self.arm(key, given, agent, cases) for key, given in self.named(needs_baseline=False)]
        if self.spec.lever.baseline is None:
            arms.insert(0, Arm(name="baseline", setting={"skill": "none"}, agent=agent))
        return arms

    def arm(self, key: str, given: str, agent: AgentSpec, cases: list[AgentCase]) -> Arm:
        repositories = [Path(repo) for repo in {case.repo for case in cases}]
        skill = find_skill(given, self.loaded.folder_of(key), [self.loaded.file.parent, *repositories])
        if any(repository.is_relative_to(skill) for repository in repositories):
            raise InputError(f"the skill {skill} holds the task's repository. Move it into a folder of its own.")
        declared = SKILL_NAME.search((skill / SKILL_FILE).read_text(encoding="utf-8-sig", errors="replace"))
        self.withheld_paths.append(skill)
        self.withheld_skills |= {skill.name, declared[1] if declared and declared[1] else skill.name}
        copy = self.inputs.add(Input("skill", str(skill)), skill.name)
        return Arm(name=skill.name, setting={"skill": given}, agent=agent, additions=(Skill(copy),))
