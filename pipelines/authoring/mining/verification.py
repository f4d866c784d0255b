"""Proves that a case fails with no work done and passes with the true commit, every time."""

import time

from msgspec.structs import replace

from conf.schema import CaseSpec
from pipelines.authoring.mining.commits import Commit, PassedOver
from pipelines.authoring.rig import Checked, Rig

SLOW_SUITE_SECONDS = 20  # past this, a case runs only the commit's own test files
FEWEST_ROUNDS, MOST_ROUNDS = 3, 8
SPARE_SECONDS = 8  # quick tests get further rounds, within this time


def must_fail(on_parent: Checked) -> None:
    if on_parent.ok:
        raise PassedOver("has tests that already pass on its parent")
    if on_parent.timed_out or on_parent.broken:
        raise PassedOver("has tests that hang or cannot run on its parent", on_parent.output)


def with_passing_tests(rig: Rig, commit: Commit, case: CaseSpec, narrowed: str | None) -> CaseSpec:
    """The whole suite, which also catches what a fix breaks; where that fails or is slow, the commit's own tests."""
    patience = min(case.check_timeout or 600, SLOW_SUITE_SECONDS) if narrowed else case.check_timeout
    if (checked := rig.check(replace(case, check_timeout=patience), work=commit.apply)).ok:
        return case
    if narrowed and (checked := rig.check(own := replace(case, test=narrowed), work=commit.apply)).ok:
        return own
    raise PassedOver("has tests that fail on the commit itself", checked.output)


def verified(rig: Rig, commit: Commit, case: CaseSpec, narrowed: str | None) -> CaseSpec:
    """The case with the checks that hold for it; else raise `PassedOver`."""
    first = rig.check(replace(case, test=narrowed or case.test))
    if first.ok or not narrowed:
        must_fail(first)
    case = with_passing_tests(rig, commit, case, narrowed)
    if narrowed and case.test != narrowed:
        must_fail(rig.check(case))
    elif narrowed:
        must_fail(first)
    started = time.monotonic()
    for rounds in range(1, MOST_ROUNDS):
        if rounds >= FEWEST_ROUNDS and time.monotonic() - started > SPARE_SECONDS:
            break
        if not rig.check(case, work=commit.apply).ok or rig.check(case).ok:
            raise PassedOver("has flaky tests")
    # A lint or build that even the true commit fails would tell nothing about an agent.
    unfit = [
        metric
        for metric in ("lint", "build")
        if getattr(case, metric) and (not rig.check(case, metric, commit.apply).ok or rig.check(case, metric).broken)
    ]
    return replace(case, **dict.fromkeys(unfit, ""))
