"""Screenings and their trials, for the tests and benchmarks."""

import numpy as np
import pandas as pd

from scorers import Design, next_round
from scorers.screening.schedule import signs_of
from tests.benchmarks.graded import NUMBER


def screening(parts, cases, **settings):
    names = {"parts": [f"p{at}" for at in range(parts)], "cases": [f"c{at}" for at in range(cases)]}
    return Design(**names, further_metrics=[NUMBER], **settings)


def planned(design, **metrics):
    """Every trial of the schedule. Each metric is a function of whether each part is on, by part and trial."""
    rounds = range(1, design.k + 1)
    keys = [
        (case, arm, number)
        for number in rounds
        for case, arms in design.screening.arms_in(number).items()
        for arm in arms
    ]
    trials = pd.DataFrame(keys, columns=["case_id", "arm", "trial"])
    on = signs_of(trials.arm).T > 0
    return trials.assign(**{name: measure(on) for name, measure in metrics.items()})


def run_screening(design, means, random, lost=0.0, budget=np.inf):
    """Follow `next_round` to its end or to `budget` trials. `means` takes signs by case, trial and part."""
    rows = []
    while len(rows) < budget and (batch := next_round(design, _frame(design, rows))):
        cases, signs = [design.cases.index(case) for case, _ in batch], signs_of(arm for _, arm in batch)
        true = means(np.broadcast_to(signs, (len(design.cases), *signs.shape)))[cases, range(len(batch))]
        values = random.random(len(batch)) < true if design.metric.is_rate else random.lognormal(np.log(true), 0.3)
        status = np.where(random.random(len(batch)) < lost, "error", "completed")
        rows += [(*trial, *outcome) for trial, *outcome in zip(batch, values, status, strict=True)]
    return _frame(design, rows[: min(len(rows), budget)])


def _frame(design, rows):
    return pd.DataFrame(rows, columns=["case_id", "arm", design.primary, "status"])
