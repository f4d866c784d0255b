import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from scorers import analyze
from scorers.allocation import owed
from scorers.drift import checked
from scorers.reuse import fresh_share, reusable
from scorers.tally import Tally
from tests.benchmarks.reuse import false_verdicts, reusing
from tests.scorers.experiments import design_for


def run(design, rates, trials=(), cost=1.0, seed=0):
    """To the end, with each arm's rate. It gives the trials that count, and the test of any old ones."""
    random, trials, drift = np.random.default_rng(seed), pd.DataFrame(trials), None
    while True:
        tally = Tally(design, trials)
        arms, cases = np.nonzero(owed(tally))
        if not len(arms):
            trials, tested = checked(design, trials)
            if (drift := tested or drift) is None or not tested or tested.usable:
                return trials, drift
            continue
        new = {
            "case_id": np.array(design.cases)[cases],
            "arm": np.array(design.arms)[arms],
            "trial": tally.count()[arms, cases] + 1,
            "passed": random.random(len(arms)) < np.array(rates)[arms],
            "cost_usd": cost * random.lognormal(0, 0.2, len(arms)),
        }
        trials = pd.concat([trials, pd.DataFrame(new)], ignore_index=True)


def paid(trials, arm):
    return ((trials.arm == arm) & trials.reused_from.isna()).sum()


@pytest.fixture(scope="module")
def first():
    design = design_for(5, k=10)
    return design, run(design, [0.3, 0.9])[0]


def test_a_fifth_of_the_baseline_is_run_afresh_and_the_pool_grows(first):
    design = reusing(first[0])
    second, drift = run(design, [0.3, 0.9], reusable(design, *first, "one"), seed=1)
    assert (paid(second, "off"), paid(second, "on"), drift.old, drift.fresh, drift.usable) == (10, 50, 50, 10, True)
    assert analyze(design, second).comparisons[0].verdict == "better"
    pool = reusable(design, design, second, "two")
    assert pool.reused_from.value_counts().to_dict() == {"one": 50, "two": 10}
    assert pool[pool.case_id == "c0"].trial.tolist() == list(range(-11, 1))


def test_only_scored_trials_of_the_earlier_baseline_are_taken(first):
    earlier, trials = first
    winner_as_baseline = reusing(replace(earlier, cases=["c0", "new"], baseline="on", candidates=["newer"]))
    trials = trials.assign(status=np.where(trials.trial == 1, "error", "completed"))
    pool = reusable(winner_as_baseline, earlier, trials, "one")
    assert set(pool.arm) == {"on"} and set(trials.arm[pool.index]) == {"off"} and len(pool) == 9


def test_a_case_with_too_few_old_trials_makes_up_the_rest(first):
    design = reusing(design_for(6, k=20))
    trials, _ = run(design, [0.3, 0.3], reusable(design, *first, "one"), seed=1)
    assert (Tally(design, trials).count() == 20).all() and paid(trials, "off") == 70


def test_with_early_stopping_the_baseline_never_passes_k(first):
    design = reusing(design_for(5, k=7, stop="early"))
    pool = reusable(design, *first, "one")
    assert (pool.groupby("case_id").size() + fresh_share(design, 7) == 7).all()
    assert (first[1].trial[pool.index] <= 6).all()


@pytest.mark.parametrize("stop", ["fixed", "early"])
@pytest.mark.parametrize(("rate", "cost", "changed"), [(1.0, 1, "passed"), (0.3, 3, "cost_usd")])
def test_old_trials_that_disagree_are_dropped_and_the_baseline_catches_up(first, stop, rate, cost, changed):
    design = reusing(design_for(5, k=20, stop=stop))
    trials, drift = run(design, [rate, rate], reusable(design, *first, "one"), cost, seed=1)
    assert drift.changed == [changed] and not drift.usable and trials.reused_from.isna().all()
    assert paid(trials, "off") == paid(trials, "on")
    assert analyze(design, trials).comparisons[0].verdict not in ("better", "worse")


def test_a_cost_is_not_decided_on_a_handful_of_trials(first):
    design = reusing(design_for(1, k=20, stop="early", primary="cost_usd"))
    old = reusable(design, *first, "one")
    for trials, goes_on in ((7, True), (8, False)):
        fresh = pd.DataFrame({"case_id": "c0", "arm": ["off", "on"] * trials, "cost_usd": [1, 0.1] * trials})
        tally = Tally(design, pd.concat([old, fresh]))
        assert owed(tally).any() == goes_on


def test_old_trials_that_were_never_tested_are_not_used(first):
    design = reusing(first[0])
    trials, drift = checked(design, reusable(design, *first, "one"))
    assert trials.empty and not drift.usable and not drift.changed
    one_each = pd.DataFrame({"case_id": "c0", "arm": "off", "cost_usd": [1, 9], "reused_from": ["one", None]})
    assert checked(reusing(design_for(1, primary="cost_usd")), one_each)[0].cost_usd.tolist() == [9]


@pytest.mark.parametrize(("cases", "k", "share"), [(1, 3, 3), (1, 10, 5), (3, 20, 12), (10, 1, 5), (7, 50, 70)])
def test_a_third_of_the_share_runs_first_and_no_case_runs_twice_in_a_round(cases, k, share):
    by_round = fresh_share(design_for(cases, k=k), np.arange(k + 1)[:, None])
    assert set(np.diff(by_round, axis=0).ravel()) <= {0, 1} and by_round[-1].sum() == share
    assert by_round[math.ceil(k / 15) + (cases == 1)].sum() >= share / 3 and np.ptp(by_round[-1]) <= 1


def test_bad_input_names_its_mend(first):
    with pytest.raises(ValueError, match="Leave out reuse"):
        reusable(reusing(design_for(5, primary="judge")), *first, "one")
    with pytest.raises(ValueError, match="lack the column trial"):
        reusable(reusing(first[0]), first[0], first[1].drop(columns="trial"), "one")


def test_false_verdicts_stay_near_five_percent_after_a_run_that_stopped_early():
    assert max(false_verdicts("passed", [0.4, 0.5], 10, 8, ("early", "early"), 0.2, 0, runs=1000)) <= 0.065
