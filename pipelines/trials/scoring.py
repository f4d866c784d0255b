"""The part of a trial's score that needs a workspace: the checks, and the graders that run commands."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from pipelines.graders import grades
from pipelines.graders.checks import Checks
from pipelines.graders.in_workspace import run_command, start_of
from pipelines.graders.scores import scores_of
from pipelines.graders.submitted import Submitted
from pipelines.plan import Proof
from pipelines.system.redaction import Secrets
from pipelines.workspaces.diff import write_diff
from pipelines.workspaces.slots import Slot
from scorers.layout import DIFF_FILE, GRADERS_LOG, SETUP_LOG, SUBMISSION_FILE, check_log
from scorers.metrics import CHECKED
from scorers.trial import Trial

MADE_BY_SCORING = (SETUP_LOG, GRADERS_LOG, *map(check_log, CHECKED))


def scored(
    trial: Trial, folder: Path, checks: Checks, slot: Slot, proof: Proof, secrets: Secrets, changes: Sequence[str] = ()
) -> Trial:
    """By the submission in its folder. `changes` are those that its agent made in this slot."""
    paths = checks.start_clean(slot, proof, changes, folder / SUBMISSION_FILE)
    trial = replace(trial, diff_lines=write_diff(slot, paths, slot.logs / DIFF_FILE))
    keep(slot, folder, secrets, DIFF_FILE)
    if not checks.case.runs_commands:
        return trial
    trial = replace(trial, **scores_of(checks.score(slot, proof, paths), checks.case, proof, secrets))
    submission = Submitted(folder, partial(start_of, slot), partial(run_command, checks, slot, folder), checks.case.dir)
    trial = grades.with_grades(trial, grades.apply(checks.case.command_graders, submission, secrets))
    keep(slot, folder, secrets, *MADE_BY_SCORING)
    return trial


def keep(slot: Slot, folder: Path, secrets: Secrets, *names: str) -> None:
    for name in names:
        if (slot.logs / name).exists():
            secrets.copy(slot.logs / name, folder / name, is_code=name == DIFF_FILE)
