"""One function or command against another."""

import ast
import os
import shlex
from collections.abc import Collection
from pathlib import Path

from msgspec.structs import replace

from conf.schema import CaseSpec, Setting
from pipelines.errors import InputError
from pipelines.levers.code import WORKTREE, CodeLever, check_for_command
from pipelines.plan import Arm, Call, CodeCase
from pipelines.plan.lever import CANDIDATES
from pipelines.system import git


class FunctionLever(CodeLever):
    hint = "path/file.py:name, REF:path/file.py:name, or a command as a list"

    def case(self, case: CaseSpec) -> CodeCase:
        try:
            ast.parse(f"f({case.arguments or ''}\n)", mode="eval")
        except (SyntaxError, ValueError) as error:
            raise InputError(
                f"case {case.id!r}: arguments is not Python: {error}. Write them as between a call's brackets."
            ) from None
        if case.repeat_seconds and case.direction:
            raise InputError(f"case {case.id!r} has repeat_seconds, which needs an expected answer. Remove direction.")
        if case.repeat_seconds and case.repeat_seconds >= self.spec.timeout:
            raise InputError(f"case {case.id!r}: repeat_seconds must be less than timeout. Lower it.")
        return super().case(case)

    def arms(self, cases: list[CodeCase]) -> list[Arm]:
        arms = [self.arm(key, given, cases) for key, given in self.settings()]
        arms = self.alike(arms, cases[0])
        if len({arm.name for arm in arms[1:]}) < len(arms[1:]):
            return [replace(arm, name=next(iter(arm.setting.values()))) for arm in arms]
        return arms

    def alike(self, arms: list[Arm], case: CodeCase) -> list[Arm]:
        """Beside a ref, the work as it stands is a checkout too; and the functions all start in one folder."""
        calls = [arm.call for arm in arms if arm.call]
        start = next((Path(call.folder) for call in calls if not call.checkout), None)
        if start is None:
            return arms
        repositories = {Path(call.checkout.repository) for call in calls if call.checkout}

        def like_the_others(call: Call) -> Call:
            if not call.checkout and (repository := tracking(call, repositories)):
                call = self.placed(replace(call, fingerprint=None), repository, WORKTREE, CANDIDATES, case)
            if not call.file:
                return call
            root = Path(call.checkout.repository) if call.checkout else Path("/")
            if not start.is_relative_to(root):
                return call
            folder = os.path.relpath(start, root) if call.checkout else str(start)
            return replace(call, folder=folder, file=os.path.relpath(root / call.folder / call.file, start))

        return [replace(arm, call=like_the_others(call)) for arm, call in zip(arms, calls, strict=True)]

    def arm(self, key: str, given: Setting, cases: list[CodeCase]) -> Arm:
        folder = self.loaded.folder_of(key)
        # The work as it stands runs from a copy where a setup would write to it, or other machines need it.
        is_sent = self.spec.runner.address and any((path / ".git").exists() for path in (folder, *folder.parents))
        ref = WORKTREE if is_sent or any(case.setup or case.files or case.dir != "." for case in cases) else None
        if isinstance(given, list) and given:
            for case in cases:
                check_for_command(case)
            if any(case.input is not None and (case.args or case.kwargs) for case in cases):
                raise InputError("a case has args or kwargs, but a command reads its standard input. Use input.")
            call = self.placed(Call(folder=str(folder), argv=tuple(given)), folder, ref, key, cases[0])
            return Arm(name=shlex.join(given), setting={"command": shlex.join(given)}, call=call)
        place, _, function = self.text(key, given).rpartition(":")
        named_ref, _, path = place.rpartition(":")
        if not path.endswith(".py") or not function:
            raise InputError(f"{key} holds {given!r}. For lever=function, name {self.hint}.")
        file = self.loaded.path(key, path)
        if not named_ref and not file.is_file():
            raise InputError(f"{key}: {file} does not exist. Paths are relative to {folder}.")
        call = Call(folder=str(folder), file=os.path.relpath(file, folder), function=function)
        inside = next(parent for parent in file.parents if parent.is_dir())
        call = self.placed(call, inside, named_ref or ref, key, cases[0])
        return Arm(name=function, setting={"function": str(given)}, call=call)

    def placed(self, call: Call, inside: Path, ref: str | None, key: str, case: CodeCase) -> Call:
        """The call as it runs: in a checkout of the ref, or with none, where the code stands."""
        if ref is None:
            return replace(call, fingerprint=call.hash_in_place())
        repository = git.top_level(inside)
        checkout = self.checkout(repository, ref, key, case.files)
        if not call.file:
            folder = os.path.relpath(call.folder, repository) if case.dir == "." else case.dir
            return replace(call, checkout=checkout, folder=folder)
        file = os.path.relpath(Path(call.folder, call.file), repository)
        is_given = case.files and Path(self.inputs[case.files].source, file).is_file()
        if not (checkout.patch or is_given) and not git.has_path(repository, checkout.commit, file):
            raise InputError(f"{key}: {ref} has no file {file}. Name the path that the function had there.")
        return replace(call, checkout=checkout, folder=case.dir, file=os.path.relpath(file, case.dir))


def tracking(call: Call, repositories: Collection[Path]) -> Path | None:
    """The one of the repositories whose uncommitted work holds the code."""
    path = Path(call.folder, call.file or "").resolve()
    for repository in repositories:
        if path.is_relative_to(repository):
            listing = ("ls-files", "--cached", "--others", "--exclude-standard", "--", f":(literal){path}")
            if git.git(repository, *listing):
                return repository
    return None
