"""One function or command against another."""

import hashlib
import os
import shlex
from pathlib import Path

from msgspec.structs import replace

from conf.schema import CaseSpec, Setting
from pipelines import git
from pipelines.errors import InputError
from pipelines.files import content_hash
from pipelines.levers.call import WORKTREE, CallLever
from pipelines.plan import Arm, Call


def fingerprint(call: Call) -> str:
    """Of code that runs in place: the function's package or neighbours, or the files that a command names."""
    folder = Path(call.folder)
    files = [folder / word for word in call.argv if len(word) < 256 and (folder / word).is_file()]
    if call.file:
        package = (folder / call.file).parent
        while (package.parent / "__init__.py").exists():
            package = package.parent
        files = sorted(package.rglob("*.py") if (package / "__init__.py").exists() else package.glob("*.py"))
    return hashlib.sha256("".join(map(content_hash, files)).encode()).hexdigest()


class FunctionLever(CallLever):
    hint = "path/file.py:name, REF:path/file.py:name, or a command as a list"

    def arms(self, cases: list[CaseSpec]) -> list[Arm]:
        arms = [self.arm(key, given, cases) for key, given in self.settings()]
        if len({arm.name for arm in arms[1:]}) < len(arms[1:]):
            return [replace(arm, name=next(iter(arm.setting.values()))) for arm in arms]
        return arms

    def arm(self, key: str, given: Setting, cases: list[CaseSpec]) -> Arm:
        folder = self.loaded.folder_of(key)
        # The work as it stands runs from a copy where a setup would write to it, or other machines need it.
        is_sent = self.spec.runner.address and any((path / ".git").exists() for path in (folder, *folder.parents))
        ref = WORKTREE if is_sent or any(case.setup for case in cases) else None
        if isinstance(given, list) and given:
            if any(case.input is not None and (case.args or case.kwargs) for case in cases):
                raise InputError("a case has args or kwargs, but a command reads its standard input. Use input.")
            call = self.placed(Call(folder=str(folder), argv=tuple(given)), folder, ref, key)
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
        return Arm(
            name=function, setting={"function": str(given)}, call=self.placed(call, inside, named_ref or ref, key)
        )

    def placed(self, call: Call, inside: Path, ref: str | None, key: str) -> Call:
        """The call as it runs: in a checkout of the ref, or with none, where the code stands."""
        if ref is None:
            return replace(call, fingerprint=fingerprint(call))
        repository = git.top_level(inside)
        checkout = self.checkout(repository, ref, key)
        if not call.file:
            return replace(call, checkout=checkout, folder=os.path.relpath(call.folder, repository))
        file = os.path.relpath(Path(call.folder, call.file), repository)
        if not checkout.patch and not git.has_path(repository, checkout.commit, file):
            raise InputError(f"{key}: {ref} has no file {file}. Name the path that the function had there.")
        return replace(call, checkout=checkout, folder=".", file=file)
