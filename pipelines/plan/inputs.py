"""Takes the copies of skills, instructions, hidden files and uncommitted work that an experiment runs on."""

import shutil
import tempfile
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from pipelines.errors import InputError
from pipelines.system.files import content_hash
from pipelines.system.git import git_bytes
from pipelines.workspaces.history import Withheld, uncommitted_patch

LITTER = (".git", "__pycache__", ".DS_Store")
ANSWER_KEY = "evals"


class Input(Struct, frozen=True):
    """Something of the user's that trials need. It is copied once, so that later edits cannot reach them."""

    kind: Literal["skill", "folder", "file", "worktree", "commits"]
    source: str
    sha256: str | None = None  # of the copy
    commits: tuple[str, ...] = ()  # the copy is the patch from the first to the second

    def digest(self) -> str:
        """Of the copy; before that is taken, of the source, unless it is a whole working tree."""
        return self.sha256 or (self.source if self.kind == "worktree" else content_hash(Path(self.source)))


class Inputs(dict[str, Input]):
    def add(self, item: Input, name: str | None = None) -> str:
        """The name that the copy will have. It holds a number, never an arm's name."""
        known = next((known for known, other in self.items() if other == item), None)
        known = known or f"{len(self)}/{name or item.kind}"
        self[known] = item
        return known


def freeze(inputs: dict[str, Input], withheld: Withheld, folder: Path) -> None:
    """Copy the inputs into the folder, and note their hashes."""
    for name, item in inputs.items():
        (target := folder / name).parent.mkdir(parents=True)
        try:
            copy(item, target, [Path(path) for path in withheld.paths])
        except OSError as error:
            raise InputError(f"could not copy {item.source}: {error}. Make it readable, or remove it.") from None
        inputs[name] = replace(item, sha256=content_hash(target))


def copy(item: Input, target: Path, withheld: list[Path]) -> None:
    source = Path(item.source)

    def left_out(folder: str, _: list[str]) -> tuple[str, ...]:
        return (*LITTER, ANSWER_KEY) if item.kind == "skill" and Path(folder) == source else LITTER

    if item.kind == "file":
        shutil.copyfile(source, target)
    elif item.kind == "commits":
        excluded = [f":(exclude,literal){path.relative_to(source)}" for path in withheld if source in path.parents]
        options = ("-r", "--binary", "--patch", "--no-renames", "--ignore-submodules")
        target.write_bytes(git_bytes(source, "diff-tree", *options, *item.commits, "--", ".", *excluded))
    elif item.kind == "worktree":
        with tempfile.TemporaryDirectory() as scratch:
            target.write_bytes(uncommitted_patch(source, Path(scratch), withheld))
    else:
        shutil.copytree(source, target, ignore=left_out)
