from collections import Counter
from dataclasses import replace
from itertools import groupby

import numpy as np
import pandas as pd
import pytest

from scorers import analyze, next_round
from tests.scorers.experiments import design_for, frame, passes, run_experiment


def test_a_round_has_each_case_once_in_each_arm_in_seeded_order():
    design = design_for(6, 2)
    batch = next_round(design, pd.DataFrame())
    assert sorted(batch) == sorted((case, arm) for case in design.cases for arm in design.arms)
    blocks = [[arm for _, arm in block] for _, block in groupby(batch, key=lambda trial: trial[0])]
    assert len(blocks) == 6
    assert len({block[0] for block in blocks}) > 1
    assert batch == next_round(design, pd.DataFrame()) != next_round(replace(design, seed=1), pd.DataFrame())


@pytest.mark.parametrize("stop", ["fixed", "early"])
def test_it_ends_at_k_even_if_every_trial_is_an_error(stop):
    trials = run_experiment(design_for(2, k=4, stop=stop), np.ones((2, 2)), np.random.default_rng(0), lost=1)
    assert trials.groupby(["case_id", "arm"]).size().tolist() == [4] * 4


def test_it_asks_only_for_what_is_lacking_whatever_the_row_order():
    design, trials = design_for(2, k=3), frame(off=[passes(1, 3), passes(1, 2)], on=[passes(1, 5)])
    assert sorted(next_round(design, trials)) == [("c1", "off"), ("c1", "on")]
    assert next_round(design, trials[::-1]) == next_round(design, trials)


def test_a_settled_candidate_stops_costing():
    design = design_for(3, 2, k=40, stop="early")
    trials = run_experiment(design, [[0.3] * 3, [1] * 3, [0.45] * 3], np.random.default_rng(0))
    counts = Counter(trials.arm)
    assert counts["on0"] < counts["on1"] == counts["off"]
    assert analyze(design, trials).comparisons[0].verdict == "better"


@pytest.mark.parametrize(
    ("on", "k", "margin", "verdict"),
    [(0.9, 30, 0.1, "better"), (0.1, 30, 0.1, "worse"), (0.5, 60, 0.25, "equivalent"), (0.5, 20, 0.1, "inconclusive")],
)
def test_early_stopping_ends_before_k_with_a_complete_result(on, k, margin, verdict):
    design = design_for(4, k=k, stop="early", margin=margin)
    trials = run_experiment(design, [[0.5] * 4, [on] * 4], np.random.default_rng(1))
    analysis = analyze(design, trials)
    assert (analysis.complete, analysis.comparisons[0].verdict) == (True, verdict)
    assert len(trials) < 0.7 * 8 * k


@pytest.mark.parametrize(("fixed", "verdict"), [(7, "better"), (2, "inconclusive"), (0, "inconclusive")])
def test_code_that_repeats_itself_stops_early(fixed, verdict):
    design = design_for(8, k=30, stop="early", lever="function")
    trials = run_experiment(design, [[0] * fixed + [1] * (8 - fixed), [1] * 8], np.random.default_rng(0))
    assert len(trials) < 15 * 16 and analyze(design, trials).comparisons[0].verdict == verdict
