"""Made-up screenings and reuse, put through the real analysis."""

import random

import msgspec
import pandas as pd

from scorers import Design, analyze
from scorers.design import Traits
from scorers.drift import checked
from scorers.result import CaseSummary, Price, Result, Reuse
from scorers.trial import Trial, columns
from tests.reports.samples import HOSTILE, agent_trials, result_of
from tests.scorers.screenings import planned

NAMES = ["Edge cases", HOSTILE, "History", "Style"]
EARLIER = "20260228-090000-cd34"


def screened(names=NAMES, k=20, noun="section", primary="passed", gains=(0.45, -0.45), **fields):
    """The first parts add `gains` to the pass rate, and the rest do nothing: the result and the trials."""
    design = Design(cases=["dates", "slugs", "money"], parts=names, k=k, primary=primary, traits=Traits(noun=noun))
    dice = random.Random(1)
    trials = [
        Trial(
            case_id=case_id,
            arm=arm,
            trial=number,
            status="completed",
            passed=dice.random() < 0.5 + sum(gain * int(on) for gain, on in zip(gains, arm, strict=False)),
            cost_usd=dice.uniform(0.1, 0.2) + 0.1 * int(arm[-1]),
            parts_used=None if noun == "section" else (names[0],) * int(arm[0]),
            folder=f"trials/{case_id}/{arm}/{number}",
        )
        for case_id, arm, number in planned(design).itertuples(index=False)
    ]
    usual = {
        "id": "20260301-130000-ef56",
        "name": "handbook",
        "lever": "parts",
        "simulated": False,
        "report": "out/report.html",
        "started_at": "2026-03-01T13:00:00+00:00",
        "k": k,
        "stop": "fixed",
        "margin": design.margin,
        "pass_margin": design.pass_margin,
        "cases": [CaseSummary(id=case_id, prompt=f"Fix {case_id}.") for case_id in design.cases],
    }
    result = Result(**msgspec.structs.asdict(analyze(design, pd.DataFrame(columns(trials)))) | usual | fields)
    for place, part in enumerate(result.parts, start=1):
        part.tokens = 100 * place
    if result.complete and any(part.dropped for part in result.parts):
        result.screening.pruned = "out/pruned/AGENTS.md"
        result.commands = {"settle": "leverlab run k=400", "confirm": "leverlab run lever=instructions"}
        result.prices = {"confirm": Price(trials=90, usd=13.5, at_most=True)}
    return result, trials


def reused():
    """Eight of the baseline's ten trials of each case are old: the result and the trials."""
    trials = [
        msgspec.structs.replace(trial, trial=trial.trial - 10, reused_from=EARLIER)
        if trial.arm == "baseline" and trial.trial > 2
        else trial
        for trial in agent_trials()
    ]
    result = result_of(trials, spent_usd=5.0, commands={"repeat": "leverlab run reuse=null"})
    design = Design(cases=[case.id for case in result.cases], baseline="baseline", candidates=["careful"])
    drift = checked(design, pd.DataFrame(columns(trials)))[1]
    result.reuse = Reuse(experiment=EARLIER, trials=drift.old, fresh=drift.fresh, metrics=drift.metrics)
    return result, trials
