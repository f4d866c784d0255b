"""Which trials of the history are like those that a plan will run."""

import hashlib
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from msgspec import to_builtins

from pipelines.agents import make_agent
from pipelines.errors import InputError
from pipelines.plan import AgentCase, Arm, Plan
from pipelines.plan.arms import without_credentials
from pipelines.plan.lever import lever_class
from pipelines.spec.composition import kinds
from pipelines.store import Experiment, Store
from pipelines.system.files import encode

Row = dict[str, Any]

FEWEST_LIKE_TRIALS = 3
RECENT = """
    SELECT t.*, e.name, e.lever, e.spec ->> '$.agent.model' AS asked_model, (e.spec -> '$.task') IS NOT NULL AS planned
    FROM trials t JOIN experiments e USING (experiment_id)
    WHERE t.status != 'error' AND e.regraded_from IS NULL ORDER BY e.started_at DESC LIMIT 5000
"""
# None of these changes the job, or what counts as doing it. A commit pins the code wherever its repository lies.
BESIDE_THE_JOB = ("id", "why", "adversarial", "repo", "solution")


@dataclass(frozen=True)
class Like:
    """Earlier trials, for one arm."""

    same: list[Row]  # of this very arm, on these very cases
    nearest: list[Row]  # of its CLI and model, and as like it otherwise as leaves a few: good enough for a price


def case_fingerprints(plan: Plan) -> dict[str, str]:
    """By case. A mended test, a new base commit or another prompt makes it another case, whatever its id."""
    copied = {name for case in plan.agent_cases for name in (case.files, case.hidden) if name}
    digests, found = {name: plan.inputs[name].digest() for name in copied}, {}
    for case in plan.cases:
        facts = {key: value for key, value in to_builtins(case).items() if key not in BESIDE_THE_JOB}
        facts["env"] = without_credentials(case.env)
        if isinstance(case, AgentCase):
            facts |= {"files": digests.get(case.files or ""), "hidden": digests.get(case.hidden or "")}
        found[case.id] = hashlib.sha256(encode(facts)).hexdigest()
    return found


def like_trials(plan: Plan, store: Store) -> list[Like]:
    """By arm."""
    history = store.query(RECENT)
    if history:
        _add_fingerprints(history, store)
    cases = case_fingerprints(plan) if history else {}
    return [_like(plan, arm, cases, history) if history else Like([], []) for arm in plan.arms]


def _like(plan: Plan, arm: Arm, cases: dict[str, str], history: Sequence[Row]) -> Like:
    # Trials from a table have no plan, so their names must do.
    def same_case(row: Row) -> bool:
        return row["case_id"] in cases and (not row["planned"] or row.get("case") == cases[row["case_id"]])

    def same_arm(row: Row) -> bool:
        return bool(row.get("setting") == fingerprint if row["planned"] else row["arm"] == arm.name)

    fingerprint, related = arm.fingerprint(plan.inputs), _of_same_model(plan, arm, history)
    on_cases = list(filter(same_case, related))
    same = list(filter(same_arm, on_cases))
    nearer = (rows for rows in (same, on_cases, list(filter(same_arm, related))) if len(rows) >= FEWEST_LIKE_TRIALS)
    return Like(same, next(nearer, related))


def _of_same_model(plan: Plan, arm: Arm, history: Sequence[Row]) -> list[Row]:
    if not (agent := arm.agent):
        return [row for row in history if (row["name"], row["lever"]) == (plan.name, plan.spec.lever.kind)]
    one_agent = {kind for kind, keys in kinds("lever").items() if not lever_class(keys["_target_"]).traits.sets}
    served = re.compile(rf"{re.escape(agent.model)}(-[\d-]{{8,}})?") if agent.model else None  # with its date, or not

    def same_model(row: Row) -> bool:
        asked_alike = ("setting" in row or row["lever"] in one_agent) and row["asked_model"] == agent.model
        return asked_alike or bool(served and served.fullmatch(row["model"] or ""))

    cli = make_agent(agent).cli
    return [row for row in history if row["cli"] == cli and same_model(row)]


def _add_fingerprints(history: list[Row], store: Store) -> None:
    """From each experiment's stored plan. One whose folder is gone gets none, and so is like nothing."""
    known = {}
    for experiment_id in {row["experiment_id"] for row in history}:
        with suppress(InputError, OSError):
            if plan := Experiment(store.out, experiment_id).plan():
                arms = {arm.name: (arm.fingerprint(plan.inputs), arm.agent and arm.agent.model) for arm in plan.arms}
                known[experiment_id] = case_fingerprints(plan), arms
    for row in history:
        cases, arms = known.get(row["experiment_id"], ({}, {}))
        if row["arm"] in arms:
            row["case"], (row["setting"], row["asked_model"]) = cases.get(row["case_id"]), arms[row["arm"]]
