"""What a case's reference runs show: which tests every submission must pass."""

from collections.abc import Sequence

from msgspec.structs import replace
from pathspec import GitIgnoreSpec

from pipelines.graders.checks import CheckRun, Checks, files_of
from pipelines.graders.frameworks import TestResult
from pipelines.plan import Proof
from pipelines.workspaces.slots import Slot


def learnt(proof: Proof, runs: Sequence[CheckRun], checks: Checks, slot: Slot) -> Proof:
    """The proof with the tests of these runs, which are the solution's if it is `solved`, and else the base's."""
    read = [run.tests for run in runs if run.tests]
    if len(read) < len(runs) or (runs[0].finished.ok and not read[0].tests and not read[0].unloaded):
        return replace(proof, frameworks=(), required=(), must_load=())
    free, source, at_base = GitIgnoreSpec.from_lines(checks.case.unprotect), set(proof.source), set(proof.required)

    def is_in_every_submission(test: TestResult) -> bool:
        if test.file is None or test.file in checks.hidden:
            return True
        return not free.match_file(test.file) and (test.file not in source or test.id in at_base)

    skipped = {test.id for run in read for test in run.tests if test.outcome == "skipped"}
    # A test whose name differs from run to run cannot be asked for by name.
    steady = set.intersection(*({test.id for test in run.tests if is_in_every_submission(test)} for run in read))
    files = {file for file in files_of(read[0]) if file in slot.tracked or file in checks.hidden}
    return replace(
        proof,
        frameworks=tuple(read[0].frameworks),
        required=tuple(sorted(steady - skipped - set(proof.ignored))),
        optional=tuple(sorted(skipped)),
        must_load=() if proof.solved else tuple(path for path in read[0].unloaded if not free.match_file(path)),
        test_files=tuple(sorted({*proof.test_files, *files})),
    )
