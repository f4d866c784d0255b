"""Which trials of a screening to run next."""

import random
from collections import Counter

from scorers.screening.tally import ScreeningTally
from scorers.stats.stopping import standing


def lacking_trials(tally: ScreeningTally) -> list[tuple[str, str]]:
    """The (case_id, arm) of each that the first unfinished round lacks; empty when the screening is done."""
    design = tally.design
    if design.closed or design.traits.imported or (design.stop == "early" and settled(tally)):
        return []
    arms = design.arms
    made = Counter((design.cases[case], arms[arm]) for case, arm in zip(tally.case, tally.arm, strict=True))
    for number in range(1, design.k + 1):
        blocks = [[(case, arm) for arm in both] for case, both in design.screening.arms_in(number).items()]
        made.subtract(trial for block in blocks for trial in block)
        if lacking := [left for block in blocks if (left := [trial for trial in block if made[trial] < 0])]:
            dice = random.Random(f"{design.seed} {number}")
            return [trial for block in dice.sample(lacking, len(lacking)) for trial in dice.sample(block, len(block))]
    return []


def settled(tally: ScreeningTally) -> bool:
    """Whether every part has a verdict, or is unlikely to get one. Until then all are varied, as that costs nothing."""
    design = tally.design
    found = tally.contrasts(design.metric)
    if found is None or len(set(tally.case.tolist())) < len(design.cases):
        return False
    return bool(standing(design, found.pairs, found.level).settled.all())
