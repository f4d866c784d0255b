"""A measurement: the last line that a command prints."""

import re
from typing import Literal

from pipelines.graders.kinds.command import Command
from pipelines.plan.grader import Grade, Submission
from scorers.metrics import Metric

# Not `float` alone, which takes "nan" and "1_0". A comma is refused: it may part thousands, or decimals.
NUMBER = re.compile(r"([-+]?(?:\d{1,100}\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?) ?%?")


class Number(Command, kw_only=True, frozen=True):
    direction: Literal["lower", "higher"]

    @property
    def metric(self) -> Metric:
        return Metric(self.name, "number", self.direction, f"value of {self.name}", self.name)

    @property
    def rule(self) -> str:
        return f"The last line, where {self.direction} is better: {self.run}"

    def grade(self, submission: Submission) -> Grade:
        code, stdout, stderr = submission.run(self.run)
        last = (stdout.splitlines() or [""])[-1].strip()
        if not (number := NUMBER.fullmatch(last)):
            return Grade(
                None, f"Its last line is no number: {last[:200]!r}. It exited with {code}.\n{stderr[-400:]}".strip()
            )
        return Grade(float(number[1]), f"It printed {last}" + (f", and exited with {code}." if code else "."))
