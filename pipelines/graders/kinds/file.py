"""A file is in the workspace when the agent has ended."""

from collections.abc import Sequence

from conf.schema import Text
from pipelines.graders.kinds.counting import Counting
from pipelines.plan.grader import Grade, Submission


class File(Counting, kw_only=True, frozen=True):
    path: Text

    @property
    def rule(self) -> str:
        return f"Files at {self.path}: {self.bounds}"

    @property
    def paths(self) -> Sequence[str]:
        return [self.path]

    def grade(self, submission: Submission) -> Grade:
        found = submission.find(self.path)
        return self.graded(len(found), *found[:1])
