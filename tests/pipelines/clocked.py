"""Plays the real schedule on simulated trials of uneven length, with no process and no waiting."""

import heapq
import random
from dataclasses import dataclass

from pipelines.dispatch.queue import TrialQueue
from scorers.trial import Trial


@dataclass
class Played:
    trials: list
    busy: float  # the share of the workers' time


def play(design, rates, workers, earlier=(), cut_after=None):
    """`rates` are the true pass rates, by arm and case. A trial's outcome and length follow from the seed."""
    schedule, trials = TrialQueue(design, earlier, [], workers), list(earlier)
    ready, running, clock, worked = [], [], 0.0, 0.0
    while len(trials) != cut_after:
        while len(running) < workers and (ready or (ready := list(schedule.upcoming()))):
            if ready[0] not in schedule.issued:
                schedule.issue(ready)
            key = ready.pop()
            dice = random.Random(f"{design.seed} {key}")
            passed = dice.random() < rates[design.arms.index(key.arm)][design.cases.index(key.case_id)]
            worked += (length := dice.lognormvariate(0, 0.4))
            trial = Trial(case_id=key.case_id, arm=key.arm, trial=key.round, status="completed", passed=bool(passed))
            heapq.heappush(running, (clock + length, trial.key, trial))
        if not running:
            break
        clock, _, trial = heapq.heappop(running)
        trials.append(trial)
        schedule.record(trial)
    return Played(trials, worked / workers / clock if clock else 0)
