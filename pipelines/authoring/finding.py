"""Finds the pieces of an agent's set-up: in a repository, or at a path."""

import posixpath
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath

from pipelines.agents import Agent, make_agent
from pipelines.agents.base import USUAL_INSTRUCTIONS
from pipelines.agents.events import Json
from pipelines.agents.hooks import handlers
from pipelines.agents.plugins import MANIFESTS, USUAL_FILES
from pipelines.agents.servers import BLOCKS, servers_in
from pipelines.agents.skills import SKILL_FILE
from pipelines.authoring.pieces import Hooks, Instructions, Piece, Plugin, Servers, Skill, settings_of
from pipelines.authoring.snapshots import TEST_MATERIAL, Snapshot
from pipelines.errors import InputError
from pipelines.levers.links import IMPORT
from pipelines.levers.skill import find_skills
from pipelines.spec import agent_block
from pipelines.spec.composition import cli_kinds

SETTINGS_FILE = re.compile(
    r"(.*/)?(\.?[\w.-]*(mcp|hooks)[\w.-]*\.json|\.(claude|gemini)/settings\.json|opencode\.jsonc?)"
)


@cache
def cli_agents() -> dict[str, Agent]:
    return {kind: make_agent(agent_block(kind)) for kind in cli_kinds()}


def named_in(*paths: str) -> tuple[str, ...]:
    """The CLIs whose own files these are, such as .claude/settings.json."""
    return tuple(kind for kind in cli_agents() if any(re.search(rf"(^|/)\.?{kind}[-./]", path) for path in paths))


def settings_pieces(settings: Json, file: Path) -> Iterator[Piece]:
    if any(servers_in(settings[key].fields) for key in BLOCKS):
        yield Servers(file)
    if any(handlers(settings["hooks"])):
        takers = tuple(kind for kind, agent in cli_agents().items() if agent.takes("hooks"))
        yield Hooks(file, named_in(f"{file.parent.name}/") or takers)


def readers_of(path: str, files: Snapshot) -> tuple[str, ...]:
    """The CLIs that load this file: by its name, or since their own beside it links to it or imports it."""
    name, folder = PurePosixPath(path).name, PurePosixPath(path).parent

    def reads(agent: Agent) -> bool:
        if name == agent.instructions_file:
            return True
        if (own := str(folder / agent.instructions_file)) not in files.paths:
            return name in agent.other_instructions
        return name in files.text(own) or files.text(own) == files.text(path)

    return named_in(path) or tuple(kind for kind, agent in cli_agents().items() if reads(agent))


def pieces_in(files: Snapshot, root: Path) -> list[Piece]:
    """Those at the top come first."""
    paths = sorted(TEST_MATERIAL.match_files(files.paths, negate=True), key=lambda path: path.count("/"))
    plugins: dict[Path, list[str]] = {}
    for path, manifest in ((path, one) for path in paths for one in MANIFESTS if f"/{path}".endswith(f"/{one}")):
        plugins.setdefault(root / path.removesuffix(manifest), []).append(manifest)
    found: list[Piece] = [Plugin(folder, named_in(*manifests)) for folder, manifests in plugins.items()]
    found += [Skill((root / path).parent) for path in paths if PurePosixPath(path).name == SKILL_FILE]
    for path in filter(SETTINGS_FILE.fullmatch, paths):
        if not any(root / path == folder / name for folder in plugins for name in USUAL_FILES.values()):
            found += settings_pieces(settings_of(files, path), root / path)
    for path in paths:
        if PurePosixPath(path).name in USUAL_INSTRUCTIONS or re.fullmatch(r"\.claude/rules/.*\.md", path):
            agents, folder = readers_of(path, files), PurePosixPath(path).parent
            imports = (posixpath.normpath(folder / one) for one in IMPORT.findall(files.text(path)))
            texts = [
                path,
                *files.present(
                    *(
                        one
                        for one in imports
                        if one.endswith(".md") and PurePosixPath(one).name not in USUAL_INSTRUCTIONS
                    )
                ),
            ]
            found += [Instructions(root / one, agents) for one in texts]
    return list({(piece.lever, piece.path): piece for piece in found}.values())


def piece_at(given: str, project: Path) -> Piece:
    """From a path, or from the name of an installed skill."""
    path = Path(given).expanduser().resolve()
    manifests = [name for name in MANIFESTS if (path / name).is_file()]
    if manifests and not (path / SKILL_FILE).is_file():
        return Plugin(path, named_in(*manifests))
    if path.is_file() and path.suffix in (".json", ".jsonc"):
        if piece := next(settings_pieces(Json.load_settings(path), path), None):
            return piece
        raise InputError(f"{path} has neither mcpServers nor hooks. Name a file that has one of them.")
    if path.is_file() and path.name != SKILL_FILE:
        return Instructions(path)
    skills = find_skills(given, Path.cwd(), [project])
    return Skill(path if skills[1:] else skills[0])
