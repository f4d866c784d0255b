"""A command exits with 0."""

from collections.abc import Sequence

from conf.schema import Text
from pipelines.plan.grader import Grade, Grader, Submission


class Command(Grader, kw_only=True, frozen=True):
    run: Text

    @property
    def rule(self) -> str:
        return f"Exits with 0: {self.run}"

    @property
    def commands(self) -> Sequence[str]:
        return [self.run]

    def grade(self, submission: Submission) -> Grade:
        code, stdout, stderr = submission.run(self.run)
        said = "\n".join(filter(None, (stdout[-400:], stderr[-400:])))
        return Grade(code == 0, f"It exited with {code}.\n{said}".strip())
