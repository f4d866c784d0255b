"""The arms and first drafts for a change to code."""

import os
from dataclasses import dataclass
from pathlib import Path

from pipelines.authoring.messages import say
from pipelines.authoring.proposing.changes import Change, changed_functions
from pipelines.authoring.proposing.drafts import Draft, distinct, merged
from pipelines.authoring.proposing.examples import examples
from pipelines.authoring.snapshots import Committed, Working
from pipelines.authoring.starter import Project
from pipelines.authoring.writing import Document, relative
from pipelines.errors import InputError
from pipelines.levers.code import WORKTREE


@dataclass
class Comparison:
    name: str
    lever: Document
    task: Document
    drafts: list[Draft]
    code: str  # for a model to read
    setup: str | None = None  # if the arms cannot load without one


def of_functions(project: Project, change: Change, target: Path) -> Comparison:
    """Of the functions that the change touches, the one with the best evidence."""
    found = {
        pair: merged(examples(change.before, [pair.old]), examples(change.after, [pair.old, pair.new]))
        for pair in changed_functions(change)
    }
    if not found:
        raise InputError(
            f"{change.title} changes no skill, instructions file or top-level Python function. Name two functions "
            "with --old and --new; or, in any language, a command that answers its standard input with --run."
        )
    labelled = {pair: [draft for draft in drafts if draft.confirmed] for pair, drafts in found.items()}
    pair = max(
        found,
        key=lambda one: (
            any(draft.is_new for draft in labelled[one]),
            bool(labelled[one]),
            one.is_direct,
            len(labelled[one]),
        ),
    )
    if others := [f"{other.path}:{other.new}" for other in found if other != pair]:
        say(f"Also affected, but not in this experiment: {', '.join(others)}")
    file = relative(project.root / pair.path, target)
    ref = f"{change.after.commit[:10]}:" if isinstance(change.after, Committed) else ""
    lever = {
        "kind": "function",
        "baseline": f"{change.before.commit[:10]}:{file}:{pair.old}",
        "candidates": [f"{ref}{file}:{pair.new}"],
    }
    code = f"# The function is {pair.new}.\n{change.after.text(pair.path)}"
    return Comparison(pair.new, lever, {}, found[pair], code, project.toolchain.setup)


def of_named(folder: Path, old: str, new: str, target: Path) -> Comparison:
    settings, names, code = [], [], ""
    for option, given in (("--old", old), ("--new", new)):
        place, _, name = given.rpartition(":")
        ref, _, path = place.rpartition(":")
        file = Path(path if Path(path).exists() and not (folder / path).exists() else folder / path).resolve()
        if not path.endswith(".py") or not name or not (ref or file.is_file()):
            raise InputError(
                f"{option} is {given!r}, which names no function. Write PATH.py:NAME, of a file that exists."
            )
        settings.append(":".join(filter(None, (ref, relative(file, target), name))))
        names.append(name.rpartition(".")[2])
        code = (
            f"# The function is {name}.\n{file.read_text(encoding='utf-8-sig', errors='replace')}"
            if file.is_file()
            else code
        )
    lever = {"kind": "function", "baseline": settings[0], "candidates": settings[1:]}
    drafts = list(distinct(examples(Working(folder), names)).values())
    setup = Project(folder).toolchain.setup if os.path.lexists(folder / ".git") else None
    return Comparison(names[1], lever, {}, drafts, code, setup)


def of_refs(project: Project, change: Change, run: str, target: Path) -> Comparison:
    candidate = change.after.commit[:10] if isinstance(change.after, Committed) else WORKTREE
    lever = {"kind": "ref", "baseline": change.before.commit[:10], "candidates": [candidate]}
    setup = " && ".join(filter(None, (project.toolchain.setup, project.toolchain.build)))
    task = {"repo": relative(project.root, target), **({"setup": setup} if setup else {}), "run": run}
    code = "\n".join(f"# {path}\n{change.after.text(path)}" for path in change.paths[:20])
    return Comparison(project.root.name, lever, task, [], f"# One argument is piped to `{run}`.\n{code}")
