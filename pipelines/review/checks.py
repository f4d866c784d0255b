"""What a review is made of."""

from typing import Literal

from msgspec import Struct


class Check(Struct):
    name: str
    ok: bool
    detail: str


class Finding(Struct):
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


def concluded(findings: list[Finding], subject: str, *, simulated: bool, if_sound: str) -> Review:
    """The findings stand in the order in which they should be mended."""
    fault = next((finding for finding in findings if not finding.ok), None)
    checks = [Check(finding.name, finding.ok, finding.detail) for finding in findings]
    return Review("INSUFFICIENT" if fault else "APPROVE", checks, fault.step if fault else if_sound, subject, simulated)
