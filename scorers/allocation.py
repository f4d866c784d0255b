"""Which trials to run next."""

from typing import TYPE_CHECKING

import numpy as np

from scorers.design import Design
from scorers.stats.cells import Flags
from scorers.stats.stopping import standing
from scorers.tally import BASELINE, Tally

if TYPE_CHECKING:
    from pandas import DataFrame


def next_round(design: Design, trials: "DataFrame") -> list[tuple[str, str]]:
    """The (case_id, arm) of each trial of the next round, in seeded order; empty when the experiment is done.

    A case's arms are adjacent. Every row counts as an attempt, scored or not, and no arm gets more than k at a case.
    """
    tally = Tally(design, trials)
    wanted = owed(tally)
    random = np.random.default_rng([design.seed, len(tally.arm)])
    cases = random.permutation(len(design.cases)).tolist()
    orders = random.random(wanted.T.shape).argsort().tolist()
    arms = design.arms
    return [(design.cases[case], arms[arm]) for case in cases for arm in orders[case] if wanted[arm, case]]


def owed(tally: Tally) -> Flags:
    """By arm and case, whether another trial is due."""
    design, attempts = tally.design, tally.count()
    wanted = (attempts < design.k) & (not design.traits.imported and not design.closed)
    if design.stop == "early" and wanted.any():
        open_arms = [arm for arm in range(1, len(design.arms)) if not _settled(tally, arm)]
        running = np.zeros(len(design.arms), bool)
        running[open_arms] = True
        running[BASELINE] = bool(open_arms)
        wanted &= running[:, None]
    return wanted


def _settled(tally: Tally, candidate: int) -> bool:
    contrast = tally.contrast(tally.design.metric, candidate)
    if contrast is None or not tally.count()[[BASELINE, candidate]].all():
        return False
    return bool(standing(tally.design, contrast.pair, contrast.level).settled)
