from dataclasses import replace

import numpy as np
import pytest

from scorers.power import Assumptions, detectable, needed, power
from scorers.stats.simulation import Truth, simulate
from tests.scorers.experiments import design_for, run_experiment


def test_the_needed_k_is_near_the_textbook_size():
    # Two proportions, 50% against 60%, need 388 trials an arm for 80% power.
    found = needed(design_for(4), 0.1)
    assert 0.8 <= found.better < 0.85
    assert found.trials == 8 * found.k == pytest.approx(2 * 388, rel=0.1)


def test_more_trials_detect_less_and_more_candidates_need_more():
    effects = [detectable(design).effect for design in (design_for(3, 4), design_for(3), design_for(3, k=40))]
    assert effects[0] > effects[1] > effects[2]


def test_what_is_out_of_reach_is_none():
    assert detectable(design_for(1, k=2)) is None
    assert detectable(design_for(3), Assumptions(means=[1.0])) is None
    assert needed(design_for(3), 0.3, Assumptions(means=[0.9])) is None
    assert needed(design_for(1), 0.001) is None


def test_expected_trials_are_those_of_the_real_schedule():
    design, random = design_for(3, k=12, stop="early"), np.random.default_rng(0)
    trials = [len(run_experiment(design, [[0.5] * 3, [0.8] * 3], random)) for _ in range(150)]
    assert power(design, 0.3).trials == pytest.approx(np.mean(trials), rel=0.08)


@pytest.mark.parametrize("stop", ["fixed", "early"])
@pytest.mark.parametrize(("primary", "on"), [("passed", 0.59), ("cost_usd", 0.455)])
def test_the_shortcut_for_large_designs_matches_the_full_simulation(primary, on, stop):
    design = replace(design_for(40, k=14, stop=stop), primary=primary)
    endings = simulate(design, Truth(np.full(40, 0.5), np.full(40, on)), runs=1500, seed=1)
    assert power(design, 0.09).better == pytest.approx(sum(end.different.sum() for end in endings) / 1500, abs=0.05)
