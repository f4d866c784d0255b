"""An experiment for a change to an agent's set-up."""

import tomllib
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import NamedTuple

from pipelines.agents.events import Json
from pipelines.agents.servers import servers_in
from pipelines.authoring.existing import moved, read_spec, runs_agents
from pipelines.authoring.goals import USUAL_EFFORT, with_goal
from pipelines.authoring.messages import say
from pipelines.authoring.pieces import Piece, named_in, pieces_in
from pipelines.authoring.proposing.changes import Change
from pipelines.authoring.snapshots import Snapshot
from pipelines.authoring.starter import STARTER_CASE, Project, installed_agent, suited
from pipelines.authoring.writing import Document, new_material_folder, relative
from pipelines.levers import plugin, skill
from pipelines.levers.adding import NONE
from pipelines.spec import SPEC_FILE
from pipelines.system import git
from pipelines.system.settings import parse_settings
from pipelines.workspaces.diff import is_under

# By file, then by lever: the keys that lead to its value.
CHOICES = {
    ".claude/settings.json": {"model": ["model"], "effort": ["effortLevel"]},
    ".codex/config.toml": {"model": ["model"], "effort": ["model_reasoning_effort"]},
    ".gemini/settings.json": {"model": ["model", "name"]},
    "opencode.json": {"model": ["model"]},
}


class Changed(NamedTuple):
    piece: Piece
    was_there: bool = True
    is_there: bool = True
    values: tuple[str, str] | None = None  # before and after, of a choice such as the model


def settings_of(files: Snapshot, path: str) -> Json:
    with suppress(ValueError, RecursionError):
        return Json((tomllib.loads if path.endswith(".toml") else parse_settings)(files.text(path)))
    return Json()


def own_paths(piece: Piece, root: Path) -> list[str]:
    """The files and folders whose change is a change to it."""
    path = piece.path.relative_to(root)
    if piece.path == root:
        return [*plugin.OWN_FILES] if piece.lever == "plugin" else ["SKILL.md", "references"]
    return [str(path), *[str(path.with_name("hooks"))] * (piece.lever == "hooks")]


def changed_choices(change: Change, root: Path) -> Iterator[Changed]:
    for path in filter(CHOICES.__contains__, change.paths):
        for lever, keys in CHOICES[path].items():
            old, new = (reduce(getitem, keys, settings_of(files, path)).text for files in (change.before, change.after))
            if old != new and (lever == "effort" or (old and new)):
                yield Changed(
                    Piece(lever, root / path, named_in(path)), values=(old or USUAL_EFFORT, new or USUAL_EFFORT)
                )


def changed_pieces(change: Change, root: Path) -> list[Changed]:
    """A change to one skill of a plugin is one to that skill, and a wider one is one to the plugin."""
    before, after = (
        {(one.lever, one.path): one for one in pieces_in(files, root)} for files in (change.before, change.after)
    )

    def touched(piece: Piece) -> list[str]:
        paths = [path for path in change.paths if is_under(path, own_paths(piece, root))]
        if piece.lever not in ("mcp", "hooks") or paths != own_paths(piece, root)[:1]:
            return paths
        old, new = (settings_of(files, paths[0]) for files in (change.before, change.after))
        same = old["hooks"].value == new["hooks"].value if piece.lever == "hooks" else servers(old) == servers(new)
        return [] if same else paths

    found = {key: paths for key, piece in (before | after).items() if (paths := touched(piece))}
    narrower = [paths for (lever, _), paths in found.items() if lever == "skill"]
    keys = [key for key, paths in found.items() if key[0] != "plugin" or paths not in narrower]
    changed = [Changed((before | after)[key], key in before, key in after) for key in keys]
    return [*sorted(changed, key=lambda one: one.piece.lever != "plugin"), *changed_choices(change, root)]


def servers(settings: Json) -> dict[str, object]:
    return {name: block.value for name, block in servers_in(settings.value).items()}


def lever_for(changed: Changed, change: Change, root: Path, target: Path) -> Document:
    """The version that the change replaces is copied beside the spec."""
    piece, path = changed.piece, str(changed.piece.path.relative_to(root))
    if changed.values:
        return {"kind": piece.lever, "baseline": changed.values[0], "candidates": [changed.values[1]]}
    old, new = None, relative(piece.path, target) if changed.is_there else None
    if changed.was_there:
        folder = new_material_folder(target, f"before-{change.before.commit[:7]}")
        copy = folder / (root.name if path == "." else path)
        wanted = own_paths(piece, root)
        if path == ".":  # the rest of the repository is the work, and may hold a case's fix
            wanted += (plugin if piece.lever == "plugin" else skill).own_files(root) if changed.is_there else ()
            copy.mkdir()
        change.before.write(
            (one for one in change.before.paths if is_under(one, wanted)), copy if path == "." else folder
        )
        if copy.is_symlink():
            copy.unlink()
            copy.write_bytes(git.file_at(root, change.before.commit, path) or b"")
        old = relative(copy, target)
    if piece.lever == "instructions":
        return {"kind": piece.lever, "baseline": old or NONE, "candidates": [new or NONE], "path": path}
    if not new:
        say(f"{path} is gone, so the experiment asks whether having it helps.")
    return {"kind": piece.lever} | ({"baseline": old} if old and new else {}) | {"candidates": [new or old]}


def agent_document(project: Project, change: Change, changed: Changed, target: Path) -> Document:
    piece = changed.piece
    document, path = project.document(target), piece.path.relative_to(project.root)
    document["agent"] = {"kind": installed_agent(piece.agents)}
    specs = (read_spec(file) for name in ("leverlab-mined.yaml", SPEC_FILE) if (file := project.root / name).is_file())
    if lender := next((one for one in specs if runs_agents(one) and one.spec.task.cases), None):
        document = moved(lender, target)
        document["agent"] = suited(document["agent"], piece)
        document.pop("goal", None)
        say(f"The cases and the agent come from {lender.file.name}.")
    if document["task"]["cases"] == [STARTER_CASE]:
        document.setdefault("judge", document["agent"])
        say("No test tells the arms apart yet, so the judge is on. `leverlab mine` finds cases that tests can score.")
    say(*(f"  {case['id']}: {case.get('prompt', '').partition(chr(10))[0]}" for case in document["task"]["cases"]))
    name = piece.lever if changed.values else piece.path.name.lstrip(".")
    document = with_goal(document | {"name": name, "lever": lever_for(changed, change, project.root, target)}, target)
    gain = "costs less, and does no worse" if "goal" in document else "raises the pass rate"
    is_reversed = not changed.is_there and piece.lever != "instructions"
    return document | {
        "hypothesis": f"{'Having' if is_reversed else 'The change to'} {path if path.name else name} {gain}."
    }
