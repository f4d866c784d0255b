"""What a review is made of."""

from typing import Literal

from msgspec import Struct


class Check(Struct):
    name: str
    ok: bool
    detail: str


class Criterion(Struct):
    """A check, with the smallest step that would mend it."""

    name: str
    ok: bool
    detail: str
    step: str = ""


class Review(Struct):
    verdict: Literal["APPROVE", "REVERT", "INSUFFICIENT"]
    checks: list[Check]
    next_step: str
    subject: str
    simulated: bool


def concluded(criteria: list[Criterion], subject: str, *, simulated: bool, if_sound: str) -> Review:
    """The criteria stand in the order in which they should be mended."""
    fault = next((criterion for criterion in criteria if not criterion.ok), None)
    checks = [Check(criterion.name, criterion.ok, criterion.detail) for criterion in criteria]
    return Review("INSUFFICIENT" if fault else "APPROVE", checks, fault.step if fault else if_sound, subject, simulated)
