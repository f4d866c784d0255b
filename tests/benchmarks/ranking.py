"""How often a ranking's `best` holds the true best arm, on simulated runs that follow `next_round`."""

import numpy as np

from scorers.ranking import entrants, rank
from scorers.result import ArmSummary
from scorers.tally import Tally
from tests.scorers.experiments import design_for, run_experiment

LEVEL = 0.95
# (cases, k, primary, the arms' means in each job). The hardest is a tie, where any arm may be the best by a hair.
FIELDS = {
    "3 arms, all tied": (3, 12, "passed", [[0.5] * 3]),
    "6 arms, all tied": (4, 6, "passed", [[0.7] * 6]),
    "3 tied above the baseline": (3, 15, "passed", [[0.3, 0.6, 0.6, 0.6]]),
    "costs, 3 tied below the baseline": (3, 12, "cost_usd", [[1, 0.6, 0.6, 0.6]]),
    "a sweep of 3, candidates tied": (3, 15, "passed", [[0.2, 0.7], [0.5, 0.7], [0.7, 0.7]]),
    "one 30 points ahead": (3, 20, "passed", [[0.4, 0.5, 0.8]]),
}


def ranked(design, jobs, random):
    field = []
    for number, means in enumerate(jobs):
        trials = run_experiment(design, np.repeat(means, len(design.cases)).reshape(len(means), -1), random, sigma=0.7)
        summaries = [ArmSummary(name=f"{number} {arm}", trials=0, errors=0) for arm in design.arms]
        field += entrants(Tally(design, trials), summaries, [])
    best = rank(field, suggestive=False).best
    return [entrant.shown.name in best for entrant in field]


def ranking_coverage(runs=400):
    print("| simulated | stop | holds the best | arms left |\n| --- | --- | --- | --- |")
    random, least = np.random.default_rng(5), 1
    for name, (cases, k, primary, jobs) in FIELDS.items():
        for stop in ("fixed", "early"):
            design = design_for(cases, len(jobs[0]) - 1, k=k, stop=stop, primary=primary)
            left, gains = (
                np.array([ranked(design, jobs, random) for _ in range(runs)]),
                design.metric.sign * np.ravel(jobs),
            )
            held = left[:, gains == gains.max()].mean(0).min()
            print(f"| {name} | {stop} | {held:.1%} | {left.sum(1).mean():.1f} of {len(gains)} |", flush=True)
            least = min(least, held)
    return bool(least < LEVEL)
