"""A spec from one skill and a prompt."""

from pathlib import Path

from msgspec.structs import replace

from pipelines.authoring.existing import as_document, as_loaded, moved, read_spec, runs_agents
from pipelines.authoring.messages import tell
from pipelines.authoring.starter import Project
from pipelines.authoring.writing import Document, create, render, run_command, shown, spec_path, start_ledger
from pipelines.errors import InputError, workspace_faults
from pipelines.graders.checks import Checks
from pipelines.levers.skill import find_skill
from pipelines.plan import Plan, Proof, make_plan
from pipelines.spec import SPEC_FILE
from pipelines.system.files import slug
from pipelines.system.supervisor import Supervisor
from pipelines.workspaces.slots import lone_slot
from scorers.metrics import PASSED


def draft(project: Project, skill: Path, prompts: list[str], target: Path) -> Document:
    """An existing spec lends its agent and commands."""
    document = project.document(target, skill)
    if (usual := project.root / SPEC_FILE).is_file() and runs_agents(loaded := read_spec(usual)):
        written = moved(loaded, target)
        document["agent"] = written["agent"]
        document["task"] |= {
            key: value for key, value in written["task"].items() if key not in ("repo", "base", "hidden", "solution")
        }
    document["task"]["cases"] = [{"id": f"prompt-{n}", "prompt": prompt} for n, prompt in enumerate(prompts, start=1)]
    return document


def why_tests_cannot_tell(plan: Plan) -> str | None:
    case = plan.agent_cases[0]
    if not case.test:
        return "No test command was found"
    tell(f"Running `{case.test}` on the last commit, to see whether it can tell the arms apart.")
    hidden = plan.inputs[case.hidden].source if case.hidden else None
    with workspace_faults(), Supervisor() as supervisor, lone_slot(case.recipe(), plan.withheld, supervisor) as slot:
        checked = Checks(replace(case, hidden=hidden), supervisor, Path("/")).rehearse(slot, Proof()).runs[PASSED]
    if checked.broken:
        raise InputError(
            f"`{case.test}` cannot run: {checked.broken}. Name the commands with task.setup=… and task.test=….\n"
            f"{checked.output[-600:]}"
        )
    return "The tests pass with no work done" if checked.ok else None


def save_spec(skill_name: str, prompts: list[str], overrides: list[str]) -> Path:
    """It stands in the working directory, so that typed paths mean the same in it."""
    keys = {override.lstrip("+").partition("=")[0].partition(".")[0] for override in overrides}
    if refused := keys & {"spec", "resume"}:
        raise InputError(f"quick writes a new spec, so it takes no {refused.pop()}=. Use `leverlab run` for that.")
    project = Project(Path())
    skill = find_skill(skill_name, Path.cwd(), [project.root])
    target = spec_path(None, Path.cwd(), slug(skill.name))
    document = as_document(as_loaded(draft(project, skill, prompts, target), target, overrides).spec)
    judged = document if "judge" in keys else {"judge": document["agent"]} | document
    plan = make_plan(as_loaded(judged, target))
    plan.duties[0].check()  # before a long setup
    if reason := why_tests_cannot_tell(plan):
        document = document | judged
        judge = "The blind judge is on" if "judge" in document else "The judge is off, as you asked"
        tell(
            f"{reason}, so no test can tell the arms apart. {judge}; `leverlab mine` finds cases that tests can score."
        )
    create(target, render(document))
    ledger = start_ledger(target)
    tell(f"Wrote {' and '.join(map(shown, filter(None, (target, ledger))))}. To run it again: {run_command(target)}")
    return target
