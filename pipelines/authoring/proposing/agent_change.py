"""An experiment for a changed skill or instructions file."""

from functools import cache
from pathlib import Path, PurePosixPath

from pipelines.agents import make_agent
from pipelines.agents.skills import SKILL_FILE
from pipelines.authoring.existing import moved, read_spec, runs_agents
from pipelines.authoring.messages import say
from pipelines.authoring.proposing.changes import Change
from pipelines.authoring.starter import STARTER_CASE, Project
from pipelines.authoring.writing import Document, new_material_folder, relative
from pipelines.spec import SPEC_FILE, agent_block
from pipelines.spec.composition import cli_kinds


@cache
def readers() -> dict[str, str]:
    """By instructions file, the first kind of CLI that reads it."""
    found: dict[str, str] = {}
    for kind in cli_kinds():
        found.setdefault(make_agent(agent_block(kind)).instructions_file, kind)
    return found


def changed_setting(change: Change) -> str | None:
    """The skill's folder, or the instructions file."""
    folders = (folder for path in change.paths for folder in PurePosixPath(path).parents[:-1])
    skills = [str(folder) for folder in folders if f"{folder}/{SKILL_FILE}" in change.after.paths]
    return next(iter([*skills, *(path for path in change.after.present(*readers()) if path in change.paths)]), None)


def agent_document(project: Project, change: Change, setting: str, target: Path) -> Document:
    """The version that the change replaces is copied beside the spec, as the baseline."""
    document, path = project.document(target), project.root / setting
    specs = (read_spec(file) for name in ("leverlab-mined.yaml", SPEC_FILE) if (file := project.root / name).is_file())
    if lender := next((one for one in specs if runs_agents(one) and one.spec.task.cases), None):
        document = moved(lender, target)
        say(f"The cases and the agent come from {lender.file.name}.")
    if (
        setting in readers()
        and document["agent"]["kind"] in readers().values()
        and document["agent"]["kind"] != readers()[setting]
    ):
        document["agent"] = {"kind": readers()[setting]}
    lever: Document = {"kind": "instructions" if setting in readers() else "skill"}
    if earlier := [one for one in change.before.paths if one == setting or one.startswith(f"{setting}/")]:
        folder = new_material_folder(target, f"before-{change.before.commit[:7]}")
        change.before.write(earlier, folder)
        lever["baseline"] = relative(folder / setting, target)
    elif setting in readers():
        document["task"].setdefault("base", change.before.commit)  # which lacks the file
    lever["candidates"] = [relative(path, target)]
    if document["task"]["cases"] == [STARTER_CASE]:
        document.setdefault("judge", document["agent"])
        say("No test tells the arms apart yet, so the judge is on. `leverlab mine` finds cases that tests can score.")
    say(*(f"  {case['id']}: {case.get('prompt', '').partition(chr(10))[0]}" for case in document["task"]["cases"]))
    return document | {
        "name": path.name,
        "hypothesis": f"The change to {setting} raises the pass rate.",
        "lever": lever,
    }
