import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from scorers import next_round
from scorers.screening.schedule import signs_of
from tests.scorers.screenings import planned, run_screening, screening


@pytest.mark.parametrize(
    ("parts", "cases", "k"), [(1, 1, 1), (2, 3, 5), (4, 2, 9), (8, 10, 17), (13, 7, 3), (30, 9, 40)]
)
def test_each_part_is_on_in_k_trials_of_each_case_and_off_in_k(parts, cases, k):
    design = screening(parts, cases, k=k)
    trials = planned(design)
    on = pd.DataFrame(signs_of(trials.arm) > 0).groupby(trials.case_id)
    assert (on.sum() == k).all(axis=None) and (on.size() == 2 * k).all()
    assert not trials.duplicated().any()
    assert sorted(set(trials.arm)) == design.arms and len(design.arms) <= 384


@pytest.mark.parametrize(("parts", "block"), [(8, 12), (12, 12), (20, 20), (24, 24), (30, 32)])
def test_two_parts_are_on_together_as_often_as_apart(parts, block):
    for case in screening(parts, 3, k=block).screening.subsets:
        assert (case.T @ case == block * np.eye(parts)).all()
    shared_out = screening(parts, block // 2, k=2).screening.subsets.reshape(-1, parts)
    assert (shared_out.T @ shared_out == block * np.eye(parts)).all()


def test_the_schedule_stays_what_stored_plans_expect():
    assert screening(8, 2, k=30, seed=1).screening.arms_in(20) == {
        "c0": ("01001110", "10110001"),
        "c1": ("00011000", "11100111"),
    }
    assert screening(8, 2, k=30, seed=2).screening.arms_in(20) != screening(8, 2, k=30, seed=1).screening.arms_in(20)


def test_rounds_follow_the_schedule_whatever_fails():
    design = screening(5, 3, k=6)
    trials = run_screening(design, lambda x: 0.5 + 0 * x[..., 0], np.random.default_rng(0), lost=0.3)
    assert sorted(zip(trials.case_id, trials.arm, strict=True)) == sorted(map(tuple, planned(design).values[:, :2]))


def test_a_resume_fills_the_gaps_before_it_goes_on():
    design = screening(3, 2, k=6)
    trials = planned(design)
    assert next_round(design, trials.drop([9, 22])) == [tuple(trials.loc[9, ["case_id", "arm"]])]
    assert next_round(design, trials) == []


def test_a_plan_needs_neither_scipy_nor_pandas():
    code = (
        "import sys; from scorers import Design;"
        "Design(cases=['a'], parts=list('abcde')).arms; print({'scipy', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("parts", "settings", "message"),
    [
        (0, {}, "candidates is empty"),
        (31, {}, "30 at most"),
        (3, {"primary": "judge"}, "a test or a grader"),
        (3, {"goal": "cheaper"}, "Set goal=better"),
        (3, {"k": 0}, "1 or more"),
    ],
)
def test_a_bad_design_names_its_mend(parts, settings, message):
    with pytest.raises(ValueError, match=message):
        screening(parts, 2, **settings)
