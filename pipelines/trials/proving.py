"""Proves one case in the place where it will be scored, before anything is spent."""

import dataclasses
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath

from msgspec import Struct
from msgspec.structs import replace
from pathspec import GitIgnoreSpec

from pipelines.errors import InputError
from pipelines.graders.checks import Checked, CheckRun, Checks, Work, files_of
from pipelines.graders.dependencies import is_installed_as_copy, missing_dependency
from pipelines.graders.marking import mark
from pipelines.graders.protection import makefiles
from pipelines.graders.protection.names import TEST_FILE_NAMES
from pipelines.graders.protection.roles import Roles
from pipelines.graders.protection.scripts import deciding_scripts
from pipelines.graders.protection.settings import SETTINGS_FILES
from pipelines.graders.turns import Turns
from pipelines.plan import AgentCase, Proof
from pipelines.system.git import OWN_CONFIG, GitError, git
from pipelines.system.redaction import Secrets
from pipelines.system.supervisor import tail
from pipelines.trials.walls import refuse_walls
from pipelines.workspaces.diff import authored
from pipelines.workspaces.slots import Slot
from pipelines.workspaces.tree import plain_text
from scorers.layout import SETUP_LOG
from scorers.metrics import BUILD, PASSED, Metric
from scorers.wording import listed

QUICK_SECONDS = 1.0  # a test this quick is run a third time, since two runs miss half of all coin tosses


class Proved(Struct, kw_only=True):
    proof: Proof
    base: CheckRun | None = None  # of the tests
    outcomes: frozenset[bool] = frozenset()  # of the tests, in the runs on the base
    overran: bool = False
    skipped_here: bool = False  # some tests run only outside the sandbox


class Prover:
    def __init__(self, checks: Checks, slot: Slot, secrets: Secrets) -> None:
        self.checks, self.case, self.slot, self.secrets = checks, checks.case, slot, secrets

    def refusal(self, what: str, output: str) -> InputError:
        return InputError(f"case {self.case.id!r}: {what}\n{self.secrets.blank(output)[-1500:]}".strip())

    def prove(self) -> Proved:
        first = self.checks.score(self.slot, Proof(), [])
        proof = Proof(generated=self.generated())
        for metric, run in first.runs.items():
            self.check_runnable(metric, run, proof)
        overran = any(run.finished.timed_out for run in first.runs.values())
        if not (base := first.runs.get(PASSED)):
            return Proved(proof=proof, overran=overran)
        repeats = 0 if base.finished.timed_out else 2 if base.finished.seconds < QUICK_SECONDS else 1
        runs = [base, *(self.checks.rehearse(self.slot, proof).runs[PASSED] for _ in range(repeats))]
        proof = self.learnt(replace(proof, scripts=self.scripts(self.case)), runs, solved=False)
        outcomes = frozenset(mark(run.tests, run.finished.ok, proof).passed for run in runs)
        proof, skipped_here = replace(proof, fails_at_base=False in outcomes), False
        if self.case.solution:
            proof = self.prove_solution(proof)
        else:
            if repeats and len({run.finished.code for run in runs}) == 1:
                skipped_here = refuse_walls(self.checks, self.slot, proof, None, PASSED, base, self.refusal)
            self.check_installation(base)
        return Proved(proof=proof, base=base, outcomes=outcomes, overran=overran, skipped_here=skipped_here)

    def generated(self) -> tuple[str, ...]:
        tree, hidden = self.slot.tree, self.checks.hidden
        laid = {*hidden, *(str(folder) for path in hidden for folder in PurePosixPath(path).parents)}
        made = {path for path in tree.changes() if path not in laid and path not in tree.manifest}
        return tuple(sorted(path for path in made if path.rpartition("/")[0] not in made))

    def scripts(self, case: AgentCase) -> tuple[str, ...]:
        def read(path: str) -> str:
            file = self.checks.hidden.get(path)
            return (
                plain_text(file.parent, file.name)
                if file
                else self.slot.tree.base_text(path)
                if path in self.slot.tracked
                else ""
            )

        # What the build runs is source: a fix may have to change how the project is built.
        return tuple(
            deciding_scripts([command for metric, command in case.checks.items() if metric != BUILD], read, case.prompt)
        )

    def check_runnable(self, metric: Metric, run: CheckRun, proof: Proof) -> None:
        if run.broken and not (metric == PASSED and self.case.solution):  # it may run what the solution adds
            refuse_walls(self.checks, self.slot, proof, None, metric, run, self.refusal)
            raise InputError(
                f"task.{metric.check} (`{self.case.checks[metric]}`) cannot run in case {self.case.id!r}: {run.broken}. "
                f"Mend the command, or install what it needs in task.setup.\n{self.secrets.blank(run.output)[-600:]}"
            )

    def check_installation(self, base: CheckRun) -> None:
        """With no solution to show that the tests can pass, look for the usual reasons why they never could."""
        mend = "Install it in task.setup. If that is the job, show it with task.solution."
        if (
            self.case.setup
            and is_installed_as_copy(self.slot.workspace)
            and not self.case.build
            and any(path.startswith("src/") for path in self.slot.tracked)
        ):
            raise self.refusal(
                "task.setup installs a copy of the project, so the tests never see an edit. Install it with `-e`.",
                "",
            )
        if base.ok or (base.tests and base.tests.tests and not base.tests.unloaded):
            return
        own = {
            part
            for path in (*self.slot.tracked, *self.checks.hidden)
            for part in PurePosixPath(path).with_suffix("").parts
        }
        if name := missing_dependency(base.output, own, self.case.prompt):
            raise self.refusal(
                f"the tests do not load on the base, as {name} is missing. {mend}",
                base.output,
            )

    def learnt(self, proof: Proof, runs: Sequence[CheckRun], *, solved: bool) -> Proof:
        """What the reference runs show. A test whose name differs between them cannot be required."""
        read = [run.tests for run in runs if run.tests]
        if len(read) < len(runs) or (runs[0].finished.ok and not read[0].tests and not read[0].unloaded):
            return replace(proof, solved=solved, frameworks=(), required=(), must_load=())
        free = GitIgnoreSpec.from_lines(self.case.unprotect)

        def is_fixed(file: str | None) -> bool:
            """Whether every submission has the file's tests."""
            if file is None or file in self.checks.hidden:
                return True
            return not free.match_file(file) and (
                self.slot.tree.had_file(file) or not solved or file not in proof.source
            )

        skipped = {test.id for run in read for test in run.tests if test.outcome == "skipped"}
        listed = [
            {
                test.id
                for test in run.tests
                if is_fixed(test.file)
                and (test.file not in proof.source or test.file in self.checks.hidden or test.id in proof.required)
            }
            for run in read
        ]
        return replace(
            proof,
            solved=solved,
            frameworks=tuple(read[0].frameworks),
            required=tuple(sorted(set.intersection(*listed) - skipped)),
            optional=tuple(sorted(skipped)),
            must_load=() if solved else tuple(path for path in read[0].unloaded if not free.match_file(path)),
            test_files=tuple(
                sorted(
                    {
                        *proof.test_files,
                        *(
                            file
                            for file in files_of(read[0])
                            if file in self.slot.tracked or file in self.checks.hidden
                        ),
                    }
                )
            ),
        )

    def solution(self, workspace: Path) -> None:
        try:
            git(
                workspace,
                "apply",
                "--whitespace=nowarn",
                self.checks.inputs / (self.case.solution or ""),
                env=OWN_CONFIG,
            )
        except GitError as error:
            raise self.refusal(
                "task.solution is no patch that applies to its base. Make it with `git diff`, or name a commit.",
                str(error),
            ) from None

    def prove_solution(self, base: Proof) -> Proof:
        """It is scored as any submission is. What it changes is source, but for tests and needless check settings."""
        self.slot.reset()
        self.solution(self.slot.workspace)
        changed = [path for path in self.slot.tree.changes() if not (self.slot.workspace / path).is_dir()]
        roles = Roles(self.slot, base, self.checks.hidden)
        is_test = {path for path in changed if path in self.checks.hidden or roles.is_whole_test(path)}
        is_test |= {path for path in changed if not self.slot.tree.had_file(path) and TEST_FILE_NAMES.match_file(path)}
        # Only its exit status counts until its tests are known.
        open_proof = replace(base, solved=True, frameworks=(), required=(), must_load=())
        mixed = {path for path in changed if is_mixed(path, base)}
        proof = replace(open_proof, source=tuple(sorted({*changed} - is_test - mixed)))
        checked = self.checks.rehearse(self.slot, proof, self.solution)
        if not passes(checked) and (needed := mixed & {*checked.merged, *checked.tampered} - is_test):
            proof = replace(proof, source=tuple(sorted({*proof.source, *needed})))
            checked = self.checks.rehearse(self.slot, proof, self.solution)
        if not passes(checked):
            raise self.why_unsolved(proof, checked, changed)
        again = self.checks.rehearse(self.slot, proof, self.solution)
        if not passes(again):
            raise self.refusal(
                "the tests are flaky: task.solution both passed and failed them. Mend or leave out the test.",
                output_of(again, self.slot),
            )
        runs = [checked.runs[PASSED], again.runs[PASSED]]
        proof = self.learnt(replace(proof, required=base.required), runs, solved=True)
        if proof.frameworks and not proof.required:
            raise self.refusal(
                "with task.solution, no test of the base or of task.hidden passes. Put its tests in task.hidden.",
                runs[0].output,
            )
        return proof

    def why_unsolved(self, proof: Proof, checked: Checked, changed: Sequence[str]) -> InputError:
        if tests := checked.runs.get(PASSED):
            refuse_walls(self.checks, self.slot, proof, self.solution, PASSED, tests, self.refusal)
        submitted = set(authored(self.slot, changed, proof.generated, self.case.outputs))
        if tests and tests.finished.timed_out:
            mend = "They ran past task.check_timeout. Raise it."
        elif ignored := [path for path in changed if path not in submitted]:
            mend = f"It changes ignored files, which no submission holds: {listed(ignored)}. List them in task.outputs."
        elif put_back := [path for path in checked.tampered if path not in self.checks.hidden]:
            mend = f"Its edits to {listed(put_back)} were undone. Put tests in task.hidden, source in task.unprotect."
        else:
            mend = (
                "Install in task.setup and build in task.build. If the sandbox is in the way, set task.sandbox=false."
            )
        return self.refusal(f"task.solution does not pass the tests. {mend}", output_of(checked, self.slot))

    def leave_each_other_alone(self, other: Slot, proof: Proof, base: CheckRun) -> bool:
        """Whether two runs at once end as each does by itself. Two that both fail show that only test by test."""
        if not (self.case.solution or proof.required or base.ok):
            return False
        works = [self.solution if self.case.solution else None, None]

        def rehearse(slot: Slot, work: Work | None) -> CheckRun | None:
            return dataclasses.replace(self.checks, turns=Turns()).rehearse(slot, proof, work).runs.get(PASSED)

        with self.checks.turns.take(alone=True), ThreadPoolExecutor(2) as pool:
            first, second = pool.map(rehearse, (self.slot, other), works)
        if not (first and second):
            return False
        return is_like(second, base) and (first.ok if self.case.solution else is_like(first, base))


def is_mixed(path: str, proof: Proof) -> bool:
    """Part source and part check."""
    return (
        PurePosixPath(path).name in SETTINGS_FILES
        or bool(makefiles.NAMES.search(path))
        or path.endswith(".rs")
        or path in proof.test_files
    )


def passes(checked: Checked) -> bool:
    return PASSED in checked.runs and checked.runs[PASSED].ok


def output_of(checked: Checked, slot: Slot) -> str:
    return checked.runs[PASSED].output if PASSED in checked.runs else tail(slot.logs / SETUP_LOG, 20_000)


def is_like(run: CheckRun, other: CheckRun) -> bool:
    return (run.finished.code, run.tests) == (other.finished.code, other.tests)
