"""The schedule against seeded outcomes, with trials that end out of order."""

import random
from collections import Counter
from statistics import fmean

import pandas as pd
import pytest

from scorers import next_round
from scorers.trial import columns
from tests.pipelines.clocked import play
from tests.scorers.experiments import design_for

RATES = [[0.3] * 4, [0.75] * 4, [0.3] * 4]


@pytest.mark.parametrize("seed", range(24))
def test_an_interrupted_schedule_ends_where_the_design_says_with_no_trial_twice(seed):
    dice, stop = random.Random(seed), "early" if seed % 3 else "fixed"
    design = design_for(dice.randint(1, 4), dice.randint(1, 2), k=dice.randint(1, 25), stop=stop, seed=seed)
    trials = play(design, RATES, dice.randint(1, 12), cut_after=dice.randint(0, 40)).trials
    trials = play(design, RATES, dice.randint(1, 12), trials).trials
    counts = Counter(trial.key[:2] for trial in trials)
    assert len({trial.key for trial in trials}) == len(trials) and max(counts.values()) <= design.k
    assert next_round(design, pd.DataFrame(columns(trials))) == []
    assert stop == "early" or set(counts.values()) == {design.k}
    assert play(design, RATES, 4, trials).trials == trials


def test_workers_stay_busy_across_rounds_at_little_cost_in_trials():
    designs = [design_for(2, k=60, stop="early", seed=seed) for seed in range(8)]
    alone, together = ([play(design, RATES, workers) for design in designs] for workers in (1, 8))
    assert fmean(played.busy for played in together) > 0.7  # a round has work for only half of them
    assert fmean(len(many.trials) - len(one.trials) for one, many in zip(alone, together, strict=True)) < 12
