"""One metric reduced to a count, a mean and a variance for each case in an arm."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Cells:
    n: Floats
    mean: Floats
    variance: Floats  # of one trial; exactly 0 where the trials agree, or there is only one
    least: Floats | None = None  # the lowest value, where that is known

    def __getitem__(self, index: Any) -> "Cells":
        least = None if self.least is None else self.least[index]
        return Cells(self.n[index], self.mean[index], self.variance[index], least)

    @property
    def never_negative(self) -> Flags:
        return np.asarray(((self.mean if self.least is None else self.least) >= 0).all(-1))

    @property
    def average(self) -> Floats:
        """The mean with each case weighing the same."""
        return np.asarray(self.mean.mean(-1))

    def once(self) -> "Cells":
        """As though each case had been tried once."""
        return Cells(np.ones_like(self.n), self.mean, np.zeros_like(self.variance), self.least)


@dataclass(frozen=True)
class Pair:
    """The cases that both arms have measured."""

    baseline: Cells
    candidate: Cells

    def __getitem__(self, index: Any) -> "Pair":
        return Pair(self.baseline[index], self.candidate[index])

    @property
    def cases(self) -> int:
        return int(self.baseline.n.shape[-1])

    @property
    def differences(self) -> Floats:
        return self.candidate.mean - self.baseline.mean

    @property
    def effect(self) -> Floats:
        return np.asarray(self.differences.mean(-1))

    @property
    def constant(self) -> Flags:
        """No case varies within an arm."""
        return np.asarray((self.baseline.variance + self.candidate.variance == 0).all(-1))

    @property
    def noise(self) -> Floats:
        """The effect's variance if that of every trial were 1."""
        return np.asarray((1 / self.baseline.n + 1 / self.candidate.n).sum(-1) / self.cases**2)

    def once(self) -> "Pair":
        return Pair(self.baseline.once(), self.candidate.once())

    def by_case(self) -> "Pair":
        """Each case as an experiment of its own."""
        return self[..., None]


def summarise(cell: NDArray[np.intp], values: Floats, shape: tuple[int, int]) -> Cells:
    """Group `values` by their flat index in `shape`. Sums run in sorted order, so row order changes no digit."""
    size = shape[0] * shape[1]
    order = np.lexsort((values, cell))
    cell, values = cell[order], values[order]
    n = np.bincount(cell, minlength=size).astype(float)
    least = np.zeros(size)
    first = np.flatnonzero(np.diff(cell, prepend=-1))
    least[cell[first]] = values[first]
    excess = values - least[cell]  # exactly 0 throughout a constant cell, which a rounded mean would not give
    mean_excess = np.bincount(cell, excess, size) / np.maximum(n, 1)
    variance = np.bincount(cell, (excess - mean_excess[cell]) ** 2, size) / np.maximum(n - 1, 1)
    return Cells(*(figure.reshape(shape) for figure in (n, least + mean_excess, variance, least)))


def last_true(holds: Callable[[Floats], Flags], start: ArrayLike, end: ArrayLike) -> Floats:
    """By bisection, the furthest point from `start` towards `end` at which `holds` is true."""
    inside, outside = np.asarray(start, float), np.asarray(end, float)
    for _ in range(40):
        middle = (inside + outside) / 2
        held = holds(middle)
        inside, outside = np.where(held, middle, inside), np.where(held, outside, middle)
    return inside
