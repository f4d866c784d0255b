"""Finds the change, and the functions whose behaviour it may alter."""

import ast
import difflib
from dataclasses import dataclass
from pathlib import Path

from pipelines.authoring.snapshots import OURS, TEST_MATERIAL, Committed, Snapshot, Working
from pipelines.authoring.starter import Project
from pipelines.authoring.syntax import Function, behaviour, parse
from pipelines.errors import InputError
from pipelines.system import git

TRUNKS = ("origin/HEAD", "main", "master", "origin/main", "origin/master")


@dataclass
class Change:
    before: Committed
    after: Snapshot
    paths: list[str]
    title: str


@dataclass(frozen=True)
class Pair:
    """A function and what replaces it."""

    path: str
    old: str
    new: str
    is_direct: bool = True  # else it only uses something that changed


def fork_point(project: Project, ref: str) -> str | None:
    try:
        return git.git(project.root, "merge-base", "--end-of-options", ref, project.head.commit)
    except git.GitError:
        return None


def find_change(project: Project, base: str | None) -> Change:
    """The uncommitted work; else the branch, or the last commit."""
    root, head = project.root, project.head
    edited = git.split_paths(git.git(root, "status", "--porcelain", "-z", "-uall", "--no-renames"))
    dirty = sorted(OURS.match_files((entry[3:] for entry in edited), negate=True))
    if dirty and not base:
        return Change(head, Working(root), dirty, "the uncommitted work")
    if base:
        git.resolve(root, base, "--base")
    forks = (fork_point(project, ref) for ref in ([base] if base else [*TRUNKS, "HEAD^"]))
    if not (start := next((fork for fork in forks if fork and (dirty or fork != head.commit)), None)):
        raise InputError("there is no change to try. Edit something, or name it with --base, or --old and --new.")
    paths = git.split_paths(git.git(root, "diff-tree", "-r", "-z", "--name-only", start, head.commit))
    title = f"the work since {start[:7]}"
    return Change(Committed(root, start), Working(root) if dirty else head, sorted({*paths, *dirty}), title)


def definitions(source: str) -> dict[str, ast.stmt]:
    found: dict[str, ast.stmt] = {}
    for statement in tree.body if (tree := parse(source)) else ():
        if isinstance(statement, Function | ast.ClassDef):
            found[statement.name] = statement
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            found |= {target.id: statement for target in targets if isinstance(target, ast.Name)}
    return found


def pairs_in(path: str, before: str, after: str) -> list[Pair]:
    old, new = definitions(before), definitions(after)
    direct = {name for name in new if name not in old or behaviour(old[name]) != behaviour(new[name])}
    uses = {name: {one.id for one in ast.walk(node) if isinstance(one, ast.Name)} for name, node in new.items()}
    affected = set(direct)
    while further := {name for name in new if uses[name] & affected} - affected:
        affected |= further
    functions = [name for name in old if isinstance(old[name], Function)]
    pairs = []
    for name in (name for name in new if name in affected and isinstance(new[name], Function)):
        # A new function replaces the one that it is named after, or the only one that went.
        gone = [other for other in functions if other not in new]
        namesakes = [other for other in functions if name.startswith(f"{other}_") or name.endswith(f"_{other}")]
        replaced = [name] if name in functions else namesakes or difflib.get_close_matches(name, gone, 1, 0.4)
        pairs += [Pair(path, other, name, name in direct) for other in replaced[:1]]
    return pairs


def changed_functions(change: Change) -> list[Pair]:
    paths = TEST_MATERIAL.match_files((path for path in change.paths if Path(path).suffix == ".py"), negate=True)
    return [pair for path in paths for pair in pairs_in(path, change.before.text(path), change.after.text(path))]
