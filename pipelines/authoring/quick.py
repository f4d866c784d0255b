"""A spec from one skill and a prompt."""

from pathlib import Path

from msgspec.structs import replace

from pipelines.agents import make_agent
from pipelines.authoring.existing import as_document, as_loaded, moved, read_spec
from pipelines.authoring.messages import tell
from pipelines.authoring.rig import open_rig
from pipelines.authoring.starter import Project
from pipelines.authoring.writing import Document, create, render, run_command, shown, spec_path, start_ledger
from pipelines.errors import HarnessError, InputError
from pipelines.files import slug
from pipelines.levers.skill import find_skill
from pipelines.plan import Plan
from pipelines.planning import make_plan
from pipelines.processes import Supervisor
from pipelines.spec import SPEC_FILE
from scorers.design import CODE_LEVERS


def draft(project: Project, skill: Path, prompts: list[str], target: Path) -> Document:
    """An existing spec lends its agent and commands."""
    document = project.document(target, skill)
    if (usual := project.root / SPEC_FILE).is_file() and (
        loaded := read_spec(usual)
    ).spec.lever.kind not in CODE_LEVERS:
        written = moved(loaded, target)
        document["agent"] = written["agent"]
        document["task"] |= {
            key: value for key, value in written["task"].items() if key not in ("repo", "base", "hidden")
        }
    document["task"]["cases"] = [{"id": f"prompt-{n}", "prompt": prompt} for n, prompt in enumerate(prompts, start=1)]
    return document


def why_tests_cannot_tell(plan: Plan) -> str | None:
    case = plan.cases[0]
    if not case.test:
        return "No test command was found"
    tell(f"Running `{case.test}` on the last commit, to see whether it can tell the arms apart.")
    hidden = plan.inputs[case.hidden].source if case.hidden else None
    try:
        with Supervisor() as supervisor, open_rig(case, plan.withheld, supervisor) as rig:
            checked = rig.check(replace(case, hidden=hidden))
    except (HarnessError, OSError) as error:
        raise InputError(f"a workspace could not be made: {error}. Check the repository and TMPDIR.") from None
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
    make_agent(plan.agents[0]).check(max_turns=plan.spec.max_turns, needs_cost=False)  # before a long setup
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
