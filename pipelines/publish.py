"""Aggregates an experiment's stored trials into its result, and writes all that is made from that."""

import json
import platform
import shlex
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from msgspec import UNSET, to_builtins
from msgspec.structs import asdict

from conf.schema import CaseSpec
from pipelines.benches.base import now
from pipelines.errors import InputError
from pipelines.files import write_atomically
from pipelines.judge import open_pairs
from pipelines.plan import Plan
from pipelines.store import Experiment, Store
from pipelines.store.experiment import REPORT_FILE, SUMMARY_FILE
from pipelines.store.plans import load_plan, storable
from reports.html import write_experiment
from reports.markdown import summary
from scorers import Design, analyze
from scorers.result import Analysis, CaseSummary, Result
from scorers.trial import Trial, columns

SHOWN_CHARACTERS = 4000


def publish(experiment: Experiment, plan: Plan, stopped: str | None) -> Result:
    trials, stored = experiment.trials(), storable(plan)
    result = conclude(experiment, plan, trials, stopped)
    result.manifest = manifest(stored, trials)
    result.commands = commands(experiment, stored, result)
    write(experiment, result, trials, stored["spec"])
    return result


def refresh(experiment: Experiment) -> Result:
    """Render it again. A verdict that was reached stands; one that was cut short takes in the trials stored since."""
    result = experiment.result()
    if result is None or (not result.complete and experiment.plan_file.exists()):
        plan, stopped = load_plan(experiment), result.stopped if result else None
        with suppress(InputError), experiment.locked():
            return publish(experiment, plan, stopped)
        result = conclude(experiment, plan, experiment.trials(), "it is still running")
    result.report = str(experiment.folder / REPORT_FILE)  # the folder may have moved
    render(experiment, result, experiment.trials())
    return result


def conclude(experiment: Experiment, plan: Plan, trials: list[Trial], stopped: str | None) -> Result:
    """The result as it follows from the stored trials. Writes nothing."""
    spec, judgements = plan.spec, experiment.judgements()
    analysis = analyze(plan.design(), pd.DataFrame(columns(trials)), judgements)
    analysis.cautions = [*(plan.findings.cautions if plan.findings else ()), *analysis.cautions]
    if analysis.complete and spec.judge and open_pairs(plan, trials, judgements):
        analysis.complete = False
        for comparison in analysis.comparisons:
            comparison.guards.append("The run is incomplete: the judge has not seen every pair.")
            comparison.decision = "REVIEW" if comparison.decision == "KEEP" else comparison.decision
    return described(
        analysis,
        plan.design(),
        experiment,
        name=spec.name,
        lever=spec.lever.kind,
        simulated=plan.simulated,
        started_at=plan.started_at,
        hypothesis=spec.hypothesis,
        sweep_id=plan.sweep_id,
        stopped=None if analysis.complete else stopped or "the run did not finish",
        cost_estimated=any(trial.cost_estimated for trial in trials),
        settings={arm.name: arm.setting for arm in plan.arms},
        cases=[summarised(case) for case in plan.cases],
        judgements=judgements,
    )


def publish_table(
    store: Store, name: str, design: Design, trials: Sequence[Trial], *, source: Path, command: str
) -> Result:
    """Store trials that were made elsewhere as an experiment."""
    analysis = analyze(design, pd.DataFrame(columns(list(trials))))
    experiment, started_at = store.new_experiment(name), now()
    experiment.describe(name=name, lever="table", started_at=started_at, complete=False)
    experiment.journal.append("attempts", *trials)
    spec = {"source": str(source), "design": to_builtins(design)}
    result = described(analysis, design, experiment, name=name, lever="table", simulated=False, started_at=started_at)
    result.cases = [CaseSummary(id=case_id) for case_id in design.cases]
    result.commands = {"repeat": command}
    result.manifest = {"source": str(source), "seed": design.seed, "versions": versions(), "design": spec["design"]}
    write(experiment, result, trials, spec)
    return result


def described(analysis: Analysis, design: Design, experiment: Experiment, **facts: Any) -> Result:
    return Result(
        **asdict(analysis),
        **facts,
        id=experiment.id,
        report=str(experiment.folder / REPORT_FILE),
        k=design.k,
        stop=design.stop,
        margin=design.margin,
        spent_usd=experiment.spent(),
    )


def write(experiment: Experiment, result: Result, trials: Sequence[Trial], spec: Any) -> None:
    experiment.save_result(result, spec)
    Store(experiment.folder.parent.parent).fold()
    render(experiment, result, trials)


def render(experiment: Experiment, result: Result, trials: Sequence[Trial]) -> None:
    write_atomically(experiment.folder / SUMMARY_FILE, summary(result).encode(errors="replace"))
    write_experiment(result, trials, experiment.folder)


def summarised(case: CaseSpec) -> CaseSummary:
    def shown(value: Any) -> str | None:
        return None if value is UNSET else json.dumps(value, ensure_ascii=False)[:SHOWN_CHARACTERS]

    called_with = {key: value for key, value in (("args", case.args), ("kwargs", case.kwargs)) if value is not None}
    return CaseSummary(
        id=case.id,
        prompt=case.prompt,
        input=shown(called_with or case.input),
        expected=shown(case.expected),
        wrong=shown(case.wrong),
        why=case.why,
        adversarial=case.adversarial,
        should_activate=case.should_activate,
    )


def versions() -> dict[str, str]:
    packages = ("leverlab", "prefect", "hydra-core", "duckdb", "pingouin", "plotly")
    return {"python": platform.python_version(), **{package: version(package) for package in packages}}


def manifest(stored: Any, trials: Sequence[Trial]) -> dict[str, Any]:
    spec, inputs = stored["spec"], stored["inputs"]

    def seen(field: str) -> list[str]:
        return sorted({value for trial in trials if (value := getattr(trial, field))})

    def hashes(key: str) -> dict[str, str]:
        return {arm["name"]: inputs[arm[key]]["sha256"] for arm in stored["arms"] if arm[key]}

    calls = {arm["name"]: arm["call"] for arm in stored["arms"] if arm["call"]}
    facts = {
        **{key: spec[key] for key in ("seed", "primary", "timeout", "max_turns", "workers", "budget_usd")},
        "base_commits": [] if calls else sorted({case["base"] for case in stored["cases"]}),
        "skill_sha256": hashes("skill"),
        "instructions_sha256": hashes("instructions"),
        "code": {name: call["fingerprint"] or call["checkout"]["commit"] for name, call in calls.items()},
        "clis": seen("cli"),
        "cli_versions": seen("cli_version"),
        "models": seen("model"),
        "versions": stored["versions"],
    }
    return {key: value for key, value in facts.items() if value not in (None, [], {})}


def resume_command(experiment: Experiment, *more: str) -> str:
    out = str(experiment.folder.parent.parent)
    return shlex.join(["leverlab", "run", f"resume={experiment.id}", f"out={out}", *more])


def commands(experiment: Experiment, stored: Any, result: Result) -> dict[str, str]:
    def run(*arguments: str) -> str:
        return shlex.join(["leverlab", "run", *arguments])

    def without(*keys: str) -> list[str]:
        """Whoever pastes one of these is to be asked before it spends."""
        return [argument for argument in stored["arguments"] if argument.partition("=")[0] not in (*keys, "confirm")]

    found = {"repeat": run(*without("seed"), f"seed={stored['spec']['seed']}")}
    if not result.complete:
        over_budget = (result.stopped or "").startswith("budget_usd")
        more = [f"budget_usd={2 * max(stored['spec']['budget_usd'], result.spent_usd or 0):.4g}"] if over_budget else []
        found["resume"] = resume_command(experiment, *more)
    elif next_k := max(comparison.next_k or 0 for comparison in result.comparisons):
        found["settle"] = run(*without("k", "seed", "stop"), f"k={next_k}", "stop=early")
    return found
