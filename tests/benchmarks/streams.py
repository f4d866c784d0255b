"""The real decision rule on outcomes that were drawn beforehand, so that comparisons can share a baseline."""

import numpy as np

from scorers.stats.cells import Cells, Pair
from scorers.stats.means import ROUNDING
from scorers.stats.stopping import Level, standing


class Stream:
    """Values by experiment, case and trial."""

    def __init__(self, values):
        self.values = values = np.asarray(values, float)
        self.sums = np.pad(np.stack([values, values**2]).cumsum(-1), [(0, 0)] * 3 + [(1, 0)])

    def first(self, n):
        """The cells of each case's first n trials; n may differ by experiment and case."""
        n = np.broadcast_to(n, self.values.shape[:2])
        total, squares = np.take_along_axis(self.sums, n[None, ..., None], -1)[..., 0]
        mean = total / np.maximum(n, 1)
        spread = squares - total * mean
        return Cells(n.astype(float), mean, np.where(spread > ROUNDING * squares, spread, 0) / np.maximum(n - 1, 1))

    def after(self, n, later):
        """Its first n trials, and then all of `later`."""
        size = later.values.shape[-1]
        values = np.pad(self.values[..., : n.max()], [(0, 0), (0, 0), (0, size)])
        np.put_along_axis(values, n[..., None] + np.arange(size), later.values, -1)
        return Stream(values)


def compare(design, baseline, candidate, baseline_by=lambda rounds: rounds, first_look=1):
    """By experiment: the sign of any difference, `equivalent`, and the rounds run."""
    runs = len(baseline.values)
    signs, equivalent, rounds = np.zeros(runs), np.zeros(runs, bool), np.zeros(runs, int)
    for look in range(1 if design.stop == "early" else design.k, design.k + 1):
        pair = Pair(baseline.first(baseline_by(look)), candidate.first(look))
        running = (rounds == 0) & (look >= first_look)
        # Experiments whose information agrees to half a round are judged together, at the level of the middle one.
        group = np.rint(4 / (pair.cases * pair.noise)) * (design.stop == "early")
        for chosen in (np.flatnonzero(running & (group == each)) for each in np.unique(group[running])):
            middle = chosen[np.argsort(pair.noise[chosen])[len(chosen) // 2]]
            now = standing(design, pair[chosen], Level.of(design, pair[middle]))
            signs[chosen], equivalent[chosen] = (
                now.primary.different * np.sign(pair.effect[chosen]),
                now.primary.within_margin,
            )
            rounds[chosen] = look * (now.settled | (look == design.k))
        if rounds.all():
            break
    return signs, equivalent, rounds
