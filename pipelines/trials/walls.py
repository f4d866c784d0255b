"""Finds out whether the sandbox is why a check fails, and which key would mend that.

The comparison is a run with the walls opened: the user's files in view, the network on, and a stand-in for each
withheld variable. No real secret is given, and nothing outside the workspace can be written.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from pipelines.errors import InputError
from pipelines.graders.checks import Adjust, CheckRun, Checks, Work
from pipelines.graders.commands import NO_NETWORK, READ_ONLY
from pipelines.graders.surroundings import sandbox_for
from pipelines.graders.turns import Turns
from pipelines.plan import Proof
from pipelines.sandboxes import Unconfined
from pipelines.system.environment import check_environment, user_environment
from pipelines.system.redaction import URL_LOGIN, is_secret
from pipelines.workspaces.slots import Slot
from scorers.metrics import BUILD, Metric
from scorers.wording import listed

STAND_IN = "stand-in-0123456789abcdef0123456789abcdef"
REFUSED = re.compile(r"Connection refused|ECONNREFUSED|Couldn't connect|Failed to connect")
Refusal = Callable[[str, str], InputError]


def withheld(checks: Checks) -> dict[str, str]:
    """A stand-in for each variable that the checks lose. A URL keeps its form, so that it can still be parsed."""
    kept = {*check_environment(), *checks.case.env}
    return {
        name: URL_LOGIN.sub(f"user:{STAND_IN}@", value) if URL_LOGIN.search(value) and not is_secret(name) else STAND_IN
        for name, value in user_environment().items()
        if name not in kept
    }


def opened(env: Mapping[str, str], network: bool = False, view: bool = False) -> Adjust:
    return lambda policy: replace(policy, env={**policy.env, **env}, network=policy.network or network, open_view=view)


def progress(run: CheckRun, hidden_by_walls: re.Pattern[str]) -> tuple[bool, int, int, int]:
    """How far it got; in each place, more is further."""
    tests = run.tests.tests if run.tests else []
    failed = sum(test.outcome == "failed" for test in tests)
    return (
        run.finished.ok,
        -len(run.tests.unloaded) if run.tests else 0,
        -failed if tests else -(10**9),
        -len(set(hidden_by_walls.findall(run.output))) - bool(run.broken),
    )


def refuse_walls(
    checks: Checks, slot: Slot, proof: Proof, work: Work | None, metric: Metric, inside: CheckRun, refusal: Refusal
) -> bool:
    """Raise if the check gets further with the walls opened. Returns whether tests run there that are skipped here."""
    lost, is_confined = withheld(checks), not isinstance(sandbox_for(checks.case), Unconfined)
    skipped = {test.id for test in inside.tests.tests if test.outcome == "skipped"} if inside.tests else set()
    if (inside.finished.ok and not skipped) or not (lost or is_confined):
        return False
    home = re.escape(str(Path.home()))
    complaints = [
        NO_NETWORK.pattern,
        REFUSED.pattern,
        rf"(?:No such file|ENOENT|not found).*{home}|{home}.*(?:No such file|not found)",
    ]
    signs = re.compile("|".join([*complaints, *(rf"(?<!\w){re.escape(name)}(?!\w)" for name in lost)]))

    def run_with(adjust: Adjust) -> CheckRun:
        with checks.turns.take(alone=True):  # with the network on, it shares the machine's ports
            return (
                replace(checks, adjust=adjust, turns=Turns())
                .rehearse(slot, proof, work, (BUILD, metric))
                .runs.get(metric, inside)
            )

    def is_further(run: CheckRun) -> bool:
        return (
            not inside.finished.ok
            and any(there > here for there, here in zip(progress(run, signs), progress(inside, signs), strict=True))
            and not run.broken
        )

    what = f"task.{metric.check} (`{checks.case.checks[metric]}`)"
    if is_confined and not inside.finished.ok and READ_ONLY.search(inside.output):
        raise refusal(f"{what} writes outside the workspace. Allow that with task.writable=[PATH].", inside.output)
    outside = run_with(opened(lost, network=True, view=True))
    if not is_further(outside):
        return any(
            test.id in skipped and test.outcome != "skipped" for test in (outside.tests.tests if outside.tests else ())
        )
    mends = []
    if lost and is_further(run_with(opened(lost))):
        named = (
            [name for name in lost if name in inside.output]
            or [name for name in lost if is_further(run_with(opened({name: lost[name]})))]
            or list(lost)
        )
        mends.append(
            f"It needs {listed(named)}, which the checks do not get. "
            f"Give it with task.env.{named[0]}=VALUE, or with =null for the value in your environment."
        )
    elif is_further(run_with(opened({}, network=True))):
        mends.append("It needs the network, or a service on this machine. Allow that with task.network=true.")
    elif is_further(run_with(opened({}, view=True))):
        mends.append("It reads files of yours that the sandbox hides. List them in task.readable.")
    elif is_further(run_with(opened(lost, network=True, view=True))):  # else it was chance
        mends.append("Give it what it needs with task.env, task.network=true and task.readable.")
    if mends:
        raise refusal(f"{what} gets further outside the sandbox than in it. {mends[0]}", inside.output)
    return False
