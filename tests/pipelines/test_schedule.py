"""The schedule against seeded outcomes, with trials that end in any order."""

import random
from collections import Counter

import pandas as pd
import pytest

from pipelines.schedule import Schedule
from scorers import Design, next_round
from scorers.trial import Trial, columns

RATES = {"off": 0.3, "on": 0.75, "same": 0.3}


def play(design, workers, dice, earlier=(), cut_after=None):
    """Returns the trials, and how often a worker was free while others were busy."""
    schedule, done, running, idle = Schedule(design, earlier, [], workers), list(earlier), [], 0
    while len(done) != cut_after:
        while len(running) < workers and (block := schedule.upcoming()):
            schedule.issue(block)
            running += block
        if not running:
            break
        idle += len(running) < workers
        job = running.pop(dice.randrange(min(workers, len(running))))
        passed = random.Random(f"{design.seed} {job}").random() < RATES[job.arm]
        done.append(Trial(case_id=job.case_id, arm=job.arm, trial=job.round, status="completed", passed=passed))
        schedule.record(done[-1])
    return done, idle


@pytest.mark.parametrize("seed", range(24))
def test_an_interrupted_schedule_ends_where_the_design_says_with_no_trial_twice(seed):
    dice = random.Random(seed)
    cases, candidates = list("abcd"[: dice.randint(1, 4)]), ["on", "same"][: dice.randint(1, 2)]
    stop = "early" if seed % 3 else "fixed"
    design = Design(cases=cases, baseline="off", candidates=candidates, k=dice.randint(1, 25), stop=stop, seed=seed)
    trials, _ = play(design, dice.randint(1, 12), dice, cut_after=dice.randint(0, 40))
    trials, _ = play(design, dice.randint(1, 12), dice, trials)
    counts = Counter(trial.key[:2] for trial in trials)
    assert len({trial.key for trial in trials}) == len(trials) and max(counts.values()) <= design.k
    assert next_round(design, pd.DataFrame(columns(trials))) == []
    assert stop == "early" or set(counts.values()) == {design.k}
    assert play(design, 4, dice, trials)[0] == trials


def test_workers_stay_busy_across_rounds_and_an_early_stop_still_saves_trials():
    design = Design(cases=["a", "b"], baseline="off", candidates=["on"], k=100, stop="early", seed=1)
    trials, idle = play(design, 8, random.Random(1))
    assert len(trials) < 200 and idle < 8 + len(trials) // 4
