"""A trial in which a function or a command answers one input."""

import json
import shutil
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from msgspec import UNSET, Struct

from conf.schema import CaseSpec
from pipelines.benches.base import Bench, Order, sound, why_it_cannot_run
from pipelines.errors import InputError
from pipelines.files import remove
from pipelines.levers.function import fingerprint
from pipelines.plan import Call, Findings, Job, Plan
from pipelines.processes import Finished, Supervisor, is_secret, redact_file, redacted, shell, tail, user_environment
from pipelines.workspaces.environment import own_environment, redirected
from pipelines.workspaces.history import Checkout
from pipelines.workspaces.slots import Recipe
from scorers.answers import classify, measure
from scorers.trial import STDERR_FILE, STDOUT_FILE, Status, Trial

CALLER = Path(__file__).with_name("call_function.py")
MAX_ANSWER_BYTES = 10_000_000
KEPT_CHARACTERS = 2000


class Place(Struct):
    """Where one call runs."""

    order: Order
    case: CaseSpec
    call: Call
    folder: Path
    scratch: Path
    env: dict[str, str]


class Answered(Struct):
    place: Place
    status: Status
    seconds: float
    answer: Any = None
    detail: str | None = None


class CallBench(Bench[Place, Answered]):
    def __init__(self, plan: Plan, supervisor: Supervisor, root: Path, inputs: Path) -> None:
        super().__init__(plan, supervisor, root, inputs)
        self.calls = {arm.name: arm.call for arm in plan.arms if arm.call}
        self.environment = user_environment() | {"PYTHONDONTWRITEBYTECODE": "1"}
        self.secrets = [value for name, value in self.environment.items() if is_secret(name)]
        self.settled: dict[tuple[str, Path], dict[str, str]] = {}
        self.pythons: dict[Path, str] = {}

    def checkouts(self) -> set[Checkout]:
        return {call.checkout for call in self.calls.values() if call.checkout}

    def check_tools(self) -> list[str]:
        for name, call in self.calls.items():
            if not call.checkout and not Path(call.folder).is_dir():
                raise InputError(f"{name} runs in {call.folder}, which this machine lacks. Name it as REF:path:name.")
            if call.fingerprint and call.fingerprint != fingerprint(call):
                raise InputError(f"the code of {name} changed since this experiment began. Undo that, or start afresh.")
        case = self.plan.cases[0]
        unused = [key for key in ("test", "lint", "build") if getattr(case, key)]
        unused += ["run"] if case.run and all(call.function or call.argv for call in self.calls.values()) else []
        return [f"task.{key} is set, but lever={self.plan.spec.lever.kind} does not run it." for key in unused]

    def check_cases(self) -> Findings:
        self.in_parallel(self.check_arm, self.calls)
        return Findings()

    def check_arm(self, arm: str) -> None:
        with ExitStack() as cleanup:
            place = self.provision(Order(Job(self.plan.cases[0].id, arm, 0), self.root, cleanup))
            if place.call.function:
                problem = self.call_function(place, None, {}).detail
            elif place.call.argv and not self.program(place):
                problem = f"{place.call.argv[0]} is not on PATH, or not executable"
            else:
                done, output = self.call_command(place), tail(place.scratch / STDERR_FILE)
                problem = (why := why_it_cannot_run(done, output)) and f"{why}\n{output}"
        if problem:
            raise InputError(
                f"the arm {arm} cannot run: {problem}\n"
                "Check its name, and give it what it needs with task.setup or task.python."
            )

    def provision(self, order: Order) -> Place:
        case, call = self.cases[order.job.case_id], self.calls[order.job.arm]
        source = workspace = Path(call.checkout.repository if call.checkout else call.folder)
        if call.checkout:
            recipe = Recipe(call.checkout, case.setup, case.setup_timeout or 1800)
            workspace = order.cleanup.enter_context(self.slots.borrowed(recipe)).workspace
        scratch = Path(tempfile.mkdtemp(dir=self.root))
        order.cleanup.callback(remove, scratch)
        if (key := (order.job.arm, workspace)) not in self.settled:
            # Without a setup of its own, a checkout borrows the environment of the project that it came from.
            env = self.environment | redirected(self.environment, source, source)
            self.settled[key] = env | redirected(env, source, workspace)
        return Place(order, case, call, workspace / call.folder, scratch, self.settled[key])

    def run(self, provisioned: Place) -> Answered:
        place, case = provisioned, provisioned.case
        if place.call.function:
            args = [case.input] if case.input is not UNSET else case.args or []
            return self.call_function(place, args, case.kwargs or {})
        done = self.call_command(place)
        return self.failure(place, done, place.scratch / STDOUT_FILE) or Answered(
            place, "completed", done.seconds, (place.scratch / STDOUT_FILE).read_text("utf-8-sig", errors="replace")
        )

    def start(self, place: Place, argv: list[str], **options: Any) -> Finished:
        options |= {"stdout": place.scratch / STDOUT_FILE, "stderr": place.scratch / STDERR_FILE}
        timeout = self.plan.spec.timeout
        done = self.supervisor.run(argv, cwd=place.folder, env=place.env, timeout=timeout, **options)
        return sound(done, place.scratch)

    def program(self, place: Place) -> str | None:
        name = place.call.argv[0]
        return shutil.which(str(place.folder / name) if "/" in name else name, path=place.env.get("PATH"))

    def call_command(self, place: Place) -> Finished:
        given = place.case.input
        (stdin := place.scratch / "input").write_text(given if isinstance(given, str) else json.dumps(given), "utf-8")
        return self.start(place, list(place.call.argv) or shell(place.case.run or ""), stdin=stdin)

    def call_function(self, place: Place, args: list[Any] | None, kwargs: dict[str, Any]) -> Answered:
        request, reply = place.scratch / "request.json", place.scratch / "reply.json"
        target = {"file": place.call.file, "function": place.call.function}
        request.write_text(json.dumps(target | {"args": args, "kwargs": kwargs}))
        done = self.start(place, [str(CALLER), str(request), str(reply)], python=self.python(place))
        if failed := self.failure(place, done, reply):
            return failed
        said = json.loads(reply.read_bytes())
        status: Status = "crashed" if "error" in said else "completed"
        return Answered(place, status, said.get("seconds", done.seconds), said.get("answer"), said.get("error"))

    def python(self, place: Place) -> str:
        """`task.python`; else the nearest virtual environment; else the one on PATH."""
        if place.folder not in self.pythons:
            call = place.call
            homes = [place.folder, Path(call.checkout.repository)] if call.checkout else [place.folder]
            near = (place.folder / (call.file or "")).resolve().parents if not call.checkout else ()
            own = next(filter(None, map(own_environment, [*homes, *near])), None)
            wanted = place.case.python or (str(own / "bin/python") if own else "python3")
            if not (found := shutil.which(wanted, path=place.env.get("PATH"))) and place.case.python:
                raise InputError(f"task.python is {wanted}, which does not exist. Name the project's interpreter.")
            self.pythons[place.folder] = found or sys.executable
        return self.pythons[place.folder]

    def failure(self, place: Place, done: Finished, answer: Path) -> Answered | None:
        if done.timed_out:
            return Answered(place, "timeout", done.seconds, detail=f"no answer in {self.plan.spec.timeout:g} s")
        if not done.ok or not answer.exists():
            detail = f"exited with {done.code}. {tail(place.scratch / STDERR_FILE, 300)}".strip()
            return Answered(place, "crashed", done.seconds, detail=detail)
        if answer.stat().st_size > MAX_ANSWER_BYTES:
            return Answered(place, "limit", done.seconds, detail=f"the answer is over {MAX_ANSWER_BYTES // 10**6} MB")
        return None

    def score(self, ran: Answered) -> Trial:
        place, case, printed = ran.place, ran.place.case, not ran.place.call.function
        scores: dict[str, Any] = {"outcome": "fail"}
        if ran.status == "completed":
            text = ran.answer.strip() if printed else json.dumps(ran.answer, ensure_ascii=False)
            scores["answer"] = redacted(text, self.secrets)[:KEPT_CHARACTERS]
            if case.direction:
                scores["value"], scores["outcome"] = measure(ran.answer, printed=printed)
            else:
                scores["outcome"] = classify(ran.answer, case.expected, case.wrong, printed=printed)
        for log in (place.scratch / STDOUT_FILE, place.scratch / STDERR_FILE):
            if log.stat().st_size > (KEPT_CHARACTERS if printed and log.name == STDOUT_FILE else 0):
                place.order.folder.mkdir(parents=True, exist_ok=True)
                redact_file(log, place.order.folder / log.name, self.secrets)
        passed = None if case.direction else scores["outcome"] == "pass"
        detail = ran.detail and redacted(ran.detail, self.secrets)[:KEPT_CHARACTERS]
        return place.order.trial(status=ran.status, seconds=ran.seconds, detail=detail, passed=passed, **scores)
