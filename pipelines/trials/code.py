"""A trial in which a function or a command answers one input."""

import json
import shutil
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from msgspec import UNSET, Struct

from pipelines.errors import InputError
from pipelines.graders.commands import sound, why_it_cannot_run
from pipelines.plan import Call, CodeCase, Plan, Preflight
from pipelines.store import TrialFolders
from pipelines.system.environment import user_environment
from pipelines.system.files import remove
from pipelines.system.supervisor import Finished, Supervisor, shell, tail
from pipelines.trials.harness import Harness, OpenTrial
from pipelines.workspaces.environment import own_environment, redirected
from pipelines.workspaces.history import Checkout
from scorers.answers import classify, measure
from scorers.layout import STDERR_FILE, STDOUT_FILE
from scorers.trial import Status, Trial, TrialKey

CALLER = Path(__file__).with_name("call_function.py")
MAX_ANSWER_BYTES = 10_000_000
KEPT_CHARACTERS = 2000


class CodeHarness(Harness):
    def __init__(self, plan: Plan, supervisor: Supervisor, root: Path, inputs: Path) -> None:
        super().__init__(plan, supervisor, root, inputs)
        self.cases = {case.id: case for case in plan.code_cases}
        self.calls = {arm.name: arm.call for arm in plan.arms if arm.call}
        self.environment = user_environment() | {"PYTHONDONTWRITEBYTECODE": "1"}
        self.settled: dict[tuple[str, Path], dict[str, str]] = {}
        self.pythons: dict[Path, str] = {}

    def checkouts(self) -> set[Checkout]:
        return {call.checkout for call in self.calls.values() if call.checkout}

    def check_tools(self) -> list[str]:
        for name, call in self.calls.items():
            if not call.checkout and not Path(call.folder).is_dir():
                raise InputError(f"{name} runs in {call.folder}, which this machine lacks. Name it as REF:path:name.")
            if call.fingerprint and call.fingerprint != call.hash_in_place():
                raise InputError(f"the code of {name} changed since this experiment began. Undo that, or start afresh.")
        case = self.plan.code_cases[0]
        unused = [metric.check for metric in case.checks]
        unused += ["run"] if case.run and all(call.function or call.argv for call in self.calls.values()) else []
        return [f"task.{key} is set, but lever={self.plan.spec.lever.kind} does not run it." for key in unused]

    def check_cases(self) -> Preflight:
        self.in_parallel(self.check_arm, self.calls)
        return Preflight()

    def check_arm(self, arm: str) -> None:
        with ExitStack() as cleanup:
            key = TrialKey(self.plan.cases[0].id, arm, 0)
            problem = self.provision(OpenTrial(key, TrialFolders(self.root), cleanup)).why_it_cannot_run()
        if problem:
            raise InputError(
                f"the arm {arm} cannot run: {problem}\n"
                "Check its name, and give it what it needs with task.setup or task.python."
            )

    def provision(self, trial: OpenTrial) -> "CodeTrial":
        case, call = self.cases[trial.key.case_id], self.calls[trial.key.arm]
        source = workspace = Path(call.checkout.repository if call.checkout else call.folder)
        if call.checkout:
            recipe = case.recipe_from(call.checkout)
            workspace = trial.cleanup.enter_context(self.slots.borrowed(recipe)).workspace
        scratch = Path(tempfile.mkdtemp(dir=self.root))
        trial.cleanup.callback(remove, scratch)
        if (key := (trial.key.arm, workspace)) not in self.settled:
            # Without a setup of its own, a checkout borrows the environment of the project that it came from.
            env = self.environment | redirected(self.environment, source, source)
            self.settled[key] = env | redirected(env, source, workspace)
        return CodeTrial(self, trial, case, call, workspace / call.folder, scratch, self.settled[key])


class CodeTrial(Struct):
    harness: CodeHarness
    trial: OpenTrial
    case: CodeCase
    call: Call
    folder: Path
    scratch: Path
    env: dict[str, str]

    def why_it_cannot_run(self) -> str | None:
        if self.call.function:
            return self.call_function(None, {}).detail
        if self.call.argv and not self.program():
            return f"{self.call.argv[0]} is not on PATH, or not executable"
        done, output = self.call_command(), tail(self.scratch / STDERR_FILE)
        return (why := why_it_cannot_run(done, output)) and f"{why}\n{output}"

    def run(self) -> "Answered":
        case, stdout = self.case, self.scratch / STDOUT_FILE
        if self.call.function:
            return self.call_function([case.input] if case.input is not UNSET else case.args or [], case.kwargs or {})
        done = self.call_command()
        return self.failure(done, stdout) or Answered(
            self, "completed", done.seconds, stdout.read_text("utf-8-sig", errors="replace")
        )

    def start(self, argv: list[str], **options: Any) -> Finished:
        options |= {"stdout": self.scratch / STDOUT_FILE, "stderr": self.scratch / STDERR_FILE}
        timeout = self.harness.plan.spec.timeout
        done = self.harness.supervisor.run(argv, cwd=self.folder, env=self.env, timeout=timeout, **options)
        return sound(done, self.scratch)

    def program(self) -> str | None:
        name = self.call.argv[0]
        return shutil.which(str(self.folder / name) if "/" in name else name, path=self.env.get("PATH"))

    def call_command(self) -> Finished:
        given = self.case.input
        (stdin := self.scratch / "input").write_text(given if isinstance(given, str) else json.dumps(given), "utf-8")
        return self.start(list(self.call.argv) or shell(self.case.run or ""), stdin=stdin)

    def call_function(self, args: list[Any] | None, kwargs: dict[str, Any]) -> "Answered":
        request, reply = self.scratch / "request.json", self.scratch / "reply.json"
        target = {"file": self.call.file, "function": self.call.function}
        request.write_text(json.dumps(target | {"args": args, "kwargs": kwargs}))
        done = self.start([str(CALLER), str(request), str(reply)], python=self.python())
        if failed := self.failure(done, reply):
            return failed
        said = json.loads(reply.read_bytes())
        status: Status = "crashed" if "error" in said else "completed"
        return Answered(self, status, said.get("seconds", done.seconds), said.get("answer"), said.get("error"))

    def python(self) -> str:
        """`task.python`; else the nearest virtual environment; else the one on PATH."""
        if self.folder not in (known := self.harness.pythons):
            call = self.call
            homes = [self.folder, Path(call.checkout.repository)] if call.checkout else [self.folder]
            near = (self.folder / (call.file or "")).resolve().parents if not call.checkout else ()
            own = next(filter(None, map(own_environment, [*homes, *near])), None)
            wanted = self.case.python or (str(own / "bin/python") if own else "python3")
            if not (found := shutil.which(wanted, path=self.env.get("PATH"))) and self.case.python:
                raise InputError(f"task.python is {wanted}, which does not exist. Name the project's interpreter.")
            known[self.folder] = found or sys.executable
        return known[self.folder]

    def failure(self, done: Finished, answer: Path) -> "Answered | None":
        if done.timed_out:
            return Answered(self, "timeout", done.seconds, detail=f"no answer in {self.harness.plan.spec.timeout:g} s")
        if not done.ok or not answer.exists():
            detail = f"exited with {done.code}. {tail(self.scratch / STDERR_FILE, 300)}".strip()
            return Answered(self, "crashed", done.seconds, detail=detail)
        if answer.stat().st_size > MAX_ANSWER_BYTES:
            return Answered(self, "limit", done.seconds, detail=f"the answer is over {MAX_ANSWER_BYTES // 10**6} MB")
        return None


class Answered(Struct):
    of: CodeTrial
    status: Status
    seconds: float
    answer: Any = None
    detail: str | None = None

    def score(self) -> Trial:
        trial, case, secrets, printed = (
            self.of.trial,
            self.of.case,
            self.of.harness.secrets(),
            not self.of.call.function,
        )
        scores: dict[str, Any] = {"outcome": "fail"}
        if self.status == "completed":
            text = self.answer.strip() if printed else json.dumps(self.answer, ensure_ascii=False)
            scores["answer"] = secrets.blank(text)[:KEPT_CHARACTERS]
            if case.direction:
                scores["value"], scores["outcome"] = measure(self.answer, printed=printed)
            else:
                scores["outcome"] = classify(self.answer, case.expected, case.wrong, printed=printed)
        for log in (self.of.scratch / STDOUT_FILE, self.of.scratch / STDERR_FILE):
            if log.stat().st_size > (KEPT_CHARACTERS if printed and log.name == STDOUT_FILE else 0):
                trial.folder.mkdir(parents=True, exist_ok=True)
                secrets.copy(log, trial.folder / log.name)
        passed = None if case.direction else scores["outcome"] == "pass"
        detail = self.detail and secrets.blank(self.detail)[:KEPT_CHARACTERS]
        return trial.record(status=self.status, seconds=self.seconds, detail=detail, passed=passed, **scores)
