"""A submission into grades: the checks, the other kinds of grader, and the judge."""

from pipelines.plan.grader import FileTarget, Grade, Grader, Submission

__all__ = ["FileTarget", "Grade", "Grader", "Submission"]
