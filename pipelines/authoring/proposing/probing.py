"""Runs the arms once, to see that they load and where they differ. What they answer never becomes a label."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

from conf.schema import UNCONFIRMED
from pipelines.authoring.existing import as_loaded
from pipelines.authoring.proposing.drafts import Draft, drafted
from pipelines.authoring.writing import Document
from pipelines.plan import make_plan
from pipelines.store import TrialFolders
from pipelines.trials import OpenTrial, open_harness
from pipelines.trials.code import CodeHarness
from scorers.trial import TrialKey

MAX_VARIANTS, TIMEOUT = 24, 10


def distortions(value: Any) -> dict[str, Any]:
    if isinstance(value, str):
        forms = {"empty": "", "padded": f" {value} ", "in another case": value.swapcase(), "cut short": value[:-1]}
        return forms | {"with trailing junk": f"{value}?!", "doubled": value * 2}
    if isinstance(value, int | float) and not isinstance(value, bool):
        return {"zero": 0, "negated": -value, "one less": value - 1, "one more": value + 1}
    return {"empty": [], "doubled": value * 2, "reversed": value[::-1]} if isinstance(value, list) else {}


def variants(drafts: list[Draft]) -> list[Draft]:
    """Awkward neighbours of the known inputs."""
    found = {
        variant.key: variant
        for draft in drafts
        for first in draft.args[:1]
        for how, value in distortions(first).items()
        for variant in drafted([value, *draft.args[1:]], draft.kwargs, UNCONFIRMED, f"a known input, {how}")
    }
    known = {draft.key for draft in drafts}
    return [variant for key, variant in found.items() if key not in known][:MAX_VARIANTS]


def differing(document: Document, target: Path, drafts: list[Draft]) -> list[Draft]:
    """Those that the arms answer differently. Raises `InputError` if an arm cannot run at all."""
    cases = [draft.case(number) | {"expected": None} for number, draft in enumerate(drafts)]
    trial = document | {"timeout": TIMEOUT, "workers": 1, "task": document["task"] | {"cases": cases}}
    plan = make_plan(as_loaded(trial, target))
    with open_harness(plan) as harness:
        assert isinstance(harness, CodeHarness)
        harness.freeze_inputs()
        harness.check_cases()

        def answer(case_id: str, arm: str) -> str:
            with ExitStack() as cleanup:
                ran = harness.provision(OpenTrial(TrialKey(case_id, arm, 0), TrialFolders(harness.root), cleanup)).run()
                return repr((ran.status, ran.answer))

        answers = [{answer(case.id, arm.name) for arm in plan.arms} for case in plan.cases]
    return [draft for draft, given in zip(drafts, answers, strict=True) if len(given) > 1]
