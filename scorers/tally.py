"""A frame of trials, indexed by the design's arms and cases. Any column may be absent, and any value missing."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from scorers.design import Design
from scorers.metrics import JUDGE, PASSED, SCORE, TRIGGERED, Metric
from scorers.stats.cells import Cells, Flags, Floats, Pair, summarise
from scorers.stats.shares import against_even
from scorers.stats.stopping import Level
from scorers.trial import Judgement

if TYPE_CHECKING:
    from pandas import DataFrame

BASELINE = 0
JUDGE_POINTS = {"baseline": 0.0, "tie": 0.5, "candidate": 1.0}


class Tally:
    """Arms and cases are positions in the design. Rows of any other arm or case are left out."""

    def __init__(self, design: Design, trials: "DataFrame", judgements: Sequence[Judgement] = ()) -> None:
        if len(trials) and not {"case_id", "arm"} <= set(trials.columns):
            raise ValueError("the trials lack a case_id or an arm column. Give both, beside the metrics.")
        self.design, self._trials, self._judgements = design, trials, judgements
        self.shape = len(design.arms), len(design.cases)
        arm, case = self._positions("arm", design.arms), self._positions("case_id", design.cases)
        self._known = (arm >= 0) & (case >= 0)
        self.arm, self.case = arm[self._known], case[self._known]
        self.scored: Flags = self.column("status") != "error"
        self._numbers: dict[str, Floats] = {}

    def column(self, name: str) -> NDArray[np.object_]:
        if name not in self._trials:
            return np.full(len(self.arm), None)
        column = self._trials[name]
        return np.where(column.isna().to_numpy(), np.array(None), column.to_numpy(object))[self._known]

    def numbers(self, name: str) -> Floats:
        """NaN where a value is missing, its trial was not scored, or its case has no such metric."""
        if name not in self._numbers:
            values = self._shares(name) if name in (SCORE.name, TRIGGERED.name) else self.column(name).astype(float)
            self._numbers[name] = np.where(self.scored & self.expects(name) & np.isfinite(values), values, np.nan)
        return self._numbers[name]

    def expects(self, metric: str) -> Flags:
        """The trials of the cases that have this metric."""
        if metric not in self.design.measured_on:
            return np.ones(len(self.case), bool)
        chosen = set(self.design.cases_with(metric))
        return np.array([case in chosen for case in self.design.cases])[self.case]

    def judgements(self, candidate: int) -> list[Judgement]:
        name, cases = str(self.design.arms[candidate]), set(map(str, self.design.cases_with(JUDGE.name)))
        return [one for one in self._judgements if one.candidate == name and one.case_id in cases]

    def rows(self, arm: int) -> Flags:
        """The arm's scored trials."""
        return np.asarray(self.scored & (self.arm == arm))

    def labels(self, name: str, rows: Flags) -> list[str]:
        return sorted({str(label) for label in self.column(name)[rows] if label is not None})

    def case_names(self, chosen: Flags) -> list[str]:
        return [str(case) for case in compress(self.design.cases, chosen)]

    def count(self, rows: Flags | slice = slice(None)) -> NDArray[np.intp]:
        """Trials by arm and case."""
        cells = (self.arm * self.shape[1] + self.case)[rows]
        return np.bincount(cells, minlength=self.shape[0] * self.shape[1]).reshape(self.shape)

    def cells(self, values: Floats) -> Cells:
        rows = ~np.isnan(values)
        return summarise((self.arm * self.shape[1] + self.case)[rows], values[rows], self.shape)

    def contrast(self, metric: Metric, candidate: int, rows: Flags | None = None) -> "Contrast | None":
        """None where no case has the metric in both arms."""
        if metric == JUDGE:
            return self._wins(candidate)
        values = self.numbers(metric.name)
        cells = self.cells(values if rows is None else np.where(rows, values, np.nan))
        shared = np.flatnonzero((cells.n[BASELINE] > 0) & (cells.n[candidate] > 0))
        if not len(shared):
            return None
        return Contrast(self.design, metric, shared, Pair(cells[BASELINE, shared], cells[candidate, shared]))

    def pass_contrast(self, candidate: int) -> "Contrast | None":
        """The pass rates, where `pass_margin` applies. It does not to code that never varies and loses no case."""
        contrast = None if self.design.metric == PASSED else self.contrast(PASSED, candidate)
        if contrast and self.design.traits.calls_code and contrast.pair.constant:
            return contrast if (contrast.pair.differences < 0).any() else None
        return contrast

    def _wins(self, candidate: int) -> "Contrast | None":
        position = {str(case): index for index, case in enumerate(self.design.cases)}
        answers = [
            (position[one.case_id], JUDGE_POINTS[one.winner])
            for one in self.judgements(candidate)
            if one.asked and one.winner
        ]
        if not answers:
            return None
        cases, points = map(np.array, zip(*answers, strict=True))
        judged = np.unique(cases)
        wins = summarise(cases, points, (1, len(position)))[0, judged]
        return Contrast(self.design, JUDGE, judged, against_even(wins))

    def _shares(self, name: str) -> Floats:
        """A caller's frame may use the name for something else, which matters only if it is to decide."""
        with suppress(TypeError, ValueError):
            values = self.column(name).astype(float)
            if not (np.abs(values - 0.5) > 0.5 + 1e-9).any():
                return np.asarray(np.clip(values, 0, 1))
        if name == self.design.primary:
            raise ValueError(f"{name} has values that are not from 0 to 1. Scale them, or give them as value.")
        return np.full(len(self.arm), np.nan)

    def _positions(self, column: str, names: Sequence[Any]) -> NDArray[np.intp]:
        position = {str(name): index for index, name in enumerate(names)}
        labels = self._trials[column].tolist() if len(self._trials) else []
        return np.array([position.get(str(label), -1) for label in labels], np.intp)


class Contrast:
    """One metric in the baseline and one candidate, over the cases that both have measured."""

    def __init__(self, design: Design, metric: Metric, cases: NDArray[np.intp], pair: Pair) -> None:
        self.metric, self.cases = metric, cases
        repeated = max(pair.baseline.n.max(), pair.candidate.n.max()) > 1
        # Code that always answers alike has told all after one round, so its result must not depend on k.
        self.deterministic = bool(design.traits.calls_code and repeated and pair.constant)
        self.pair = pair.once() if self.deterministic else pair
        self.level = Level(design.alpha) if self.deterministic else Level.of(design, pair)
