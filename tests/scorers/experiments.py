"""Frames of trials, written out or simulated, for the tests and benchmarks of the statistics."""

import numpy as np
import pandas as pd

from pipelines.plan.lever import lever_class
from pipelines.spec.composition import kinds
from scorers import Design, analyze, next_round
from scorers.design import Traits


def traits_of(lever):
    """Those of the real lever, or of a table."""
    known = kinds("lever").get(lever)
    return lever_class(known["_target_"]).traits if known else Traits(imported=lever == "table")


def design_for(cases, candidates=1, **settings):
    names = ["on"] if candidates == 1 else [f"on{number}" for number in range(candidates)]
    return Design(
        cases=[f"c{number}" for number in range(cases)],
        baseline="off",
        candidates=names,
        traits=traits_of(settings.get("lever")),
        **settings,
    )


def frame(**arms):
    """Each arm is a list of cases, and each case a dict of columns: lists, or one value for all of its trials."""
    return pd.concat(
        [
            pd.DataFrame({"case_id": f"c{number}", "arm": arm, **columns})
            for arm, cases in arms.items()
            for number, columns in enumerate(cases)
        ],
        ignore_index=True,
    )


def passes(count, k, **columns):
    return {"passed": [True] * count + [False] * (k - count), **columns}


def compare(trials, **settings):
    """The one comparison of a frame with arms "off" and "on"."""
    k = int(trials.groupby(["case_id", "arm"]).size().max())
    return analyze(design_for(trials.case_id.nunique(), **{"k": k, **settings}), trials).comparisons[0]


def run_experiment(design, means, random, sigma=1.0, ahead=0, lost=0.0, beside=None):
    """Follow `next_round` to its end, with `means` by arm and case.

    With `ahead`, up to that many trials of later rounds are already running when it ends, and are added.
    With `lost`, that share of trials are errors. `beside` gives further metrics' means, by arm.
    """
    arms, cases = ({name: at for at, name in enumerate(names)} for names in (design.arms, design.cases))
    attempts = np.zeros(np.shape(means), int)
    beside = beside or {}
    rows = {name: [] for name in ("case_id", "arm", design.primary, "status", *beside)}

    def drawn(metric, mean):
        return random.random() < mean if metric == "passed" else mean * random.lognormal(-(sigma**2) / 2, sigma)

    def run(batch):
        for case, arm in batch:
            cell = arms[arm], cases[case]
            if attempts[cell] < design.k:
                attempts[cell] += 1
                value = drawn(design.primary, means[cell[0]][cell[1]])
                row = case, arm, value, "error" if random.random() < lost else "completed"
                row += tuple(drawn(metric, by_arm[cell[0]]) for metric, by_arm in beside.items())
                for column, entry in zip(rows.values(), row, strict=True):
                    column.append(entry)

    last = []
    while True:
        batch = next_round(design, pd.DataFrame(rows))
        if not batch and ahead:
            blocks = [[trial for trial in last if trial[0] == case] for case in dict(last)] * ahead
            run([trial for block in blocks[: max(1, ahead // len(blocks[0]))] for trial in block])
            batch = next_round(design, pd.DataFrame(rows))
        if not batch:
            return pd.DataFrame(rows)
        run(last := batch)
