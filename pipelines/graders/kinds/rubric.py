"""A model finds that a criterion is met. `graders/rubrics.py` asks about all of a trial's at once."""

from collections.abc import Sequence
from typing import ClassVar

from conf.schema import Text
from pipelines.graders.submitted import Target, paths_of
from pipelines.plan.grader import Grader


class Rubric(Grader, kw_only=True, frozen=True):
    asks_model: ClassVar[bool] = True
    criterion: Text
    target: Target | None

    @property
    def rule(self) -> str:
        return self.criterion

    @property
    def paths(self) -> Sequence[str]:
        return paths_of(self.target)
