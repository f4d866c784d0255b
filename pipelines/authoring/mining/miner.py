"""Works through the history in parallel, newest first, until it has enough cases."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field

from msgspec.structs import replace

from pipelines.authoring.mining.commits import Commit, PassedOver
from pipelines.authoring.mining.prompts import intent_of
from pipelines.authoring.mining.verification import Verifier
from pipelines.authoring.toolchains import COMMAND_KEYS, Toolchain, detect
from pipelines.errors import HarnessError, InputError
from pipelines.plan import AgentCase
from pipelines.system.supervisor import Supervisor
from pipelines.workspaces.history import Withheld
from pipelines.workspaces.roots import temporary_root
from pipelines.workspaces.slots import lone_slot

MAX_FAILED_SETUPS = 6  # in a row: further back, the history only gets harder to build


class NoSetup(PassedOver):
    """The commit's parent could not be made ready for its tests."""


@dataclass
class Mined:
    commit: Commit
    case: AgentCase


@dataclass
class Yield:
    found: list[Mined] = field(default_factory=list)
    reasons: Counter[str] = field(default_factory=Counter)
    first_failure: str = ""  # the output of the first command that should have worked
    tried: int = 0  # by running their tests
    failed_setups: int = 0
    interrupted: bool = False

    @property
    def read(self) -> int:
        return len(self.found) + self.reasons.total()


def case_id(commit: Commit, prompt: str) -> str:
    words = re.findall(r"[a-z0-9]+", prompt.partition("\n")[0].lower())[:5]
    return "-".join([*words, commit.id[:7]])[-60:]


@dataclass
class Miner:
    template: AgentCase  # the task's keys, with `repo` a local path
    at_head: Toolchain
    withheld: Withheld
    tell: Callable[[str], None]

    def case_at(self, commit: Commit, prompt: str) -> tuple[AgentCase, str | None]:
        """Commands that the user wrote hold throughout; those that were detected are detected anew for each parent."""
        then = detect(commit.before)
        detected = [key for key in COMMAND_KEYS if getattr(self.template, key) == getattr(self.at_head, key)]
        commands = {key: getattr(then, key) for key in detected if then.test}
        case = replace(self.template, id=case_id(commit, prompt), prompt=prompt, base=commit.parents[0], **commands)
        return case, then.narrowed(commit.tests) if {"setup", "test"} <= {*detected} else None

    def verify(self, commit: Commit, prompt: str, supervisor: Supervisor) -> Mined:
        try:
            case, narrowed = self.case_at(commit, prompt)
            with temporary_root() as apart, lone_slot(case.recipe(), self.withheld, supervisor) as slot:
                (hidden := apart / "hidden").mkdir()
                commit.after.write(commit.tests, hidden)
                return Mined(
                    commit, Verifier(slot, supervisor, commit).verified(replace(case, hidden=str(hidden)), narrowed)
                )
        except (InputError, HarnessError, OSError) as error:
            raise NoSetup("cannot be set up at its parent", str(error)) from None

    def mine(self, commits: Iterable[Commit], limit: int, workers: int) -> Yield:
        """Never more commits are under way than cases are still wanted, so no setup is paid for in vain."""
        result, order = Yield(), {}
        running: dict[Future[Mined], Commit] = {}

        def collect() -> None:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                self.record(running.pop(future), future, result, limit)

        with Supervisor() as supervisor, ThreadPoolExecutor(workers) as pool:
            try:
                for number, commit in enumerate(commits):
                    while running and len(running) >= min(workers, limit - len(result.found)):
                        collect()
                    if len(result.found) >= limit or result.failed_setups >= MAX_FAILED_SETUPS:
                        break
                    try:
                        commit.screen()
                        running[pool.submit(self.verify, commit, intent_of(commit), supervisor)] = commit
                        order[commit.id] = number
                    except PassedOver as passed_over:
                        result.reasons[passed_over.reason] += 1
                while running:
                    collect()
            except KeyboardInterrupt:
                result.interrupted = True
            finally:
                supervisor.stop()
        result.found.sort(key=lambda mined: order[mined.commit.id])
        return result

    def record(self, commit: Commit, future: Future[Mined], result: Yield, limit: int) -> None:
        result.tried += 1
        try:
            result.found.append(future.result())
            outcome, result.failed_setups = "kept", 0
        except PassedOver as passed_over:
            result.reasons[passed_over.reason] += 1
            result.first_failure = result.first_failure or passed_over.output
            result.failed_setups = result.failed_setups + 1 if isinstance(passed_over, NoSetup) else 0
            outcome = f"passed over, as it {passed_over.reason}"
        self.tell(f"[{len(result.found)}/{limit}] {commit.id[:7]} {commit.subject[:60]}: {outcome}")
