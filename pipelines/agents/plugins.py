"""Copies a plugin or extension into an attempt, and finds its skills, subagents, hooks and MCP servers."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipelines.agents.additions import Added
from pipelines.agents.events import Json
from pipelines.agents.hooks import HookWatch, handlers, recorded
from pipelines.agents.launching import write
from pipelines.agents.servers import servers_in
from pipelines.agents.skills import SKILL_FILE, watch_skill
from pipelines.agents.watching import Call, Listing, Watch
from pipelines.errors import InputError
from pipelines.system.files import remove
from pipelines.system.settings import with_secrets

CLAUDE_MANIFEST = ".claude-plugin/plugin.json"
CODEX_MANIFEST = ".codex-plugin/plugin.json"
GEMINI_MANIFEST = "gemini-extension.json"
MANIFESTS = (CLAUDE_MANIFEST, CODEX_MANIFEST, GEMINI_MANIFEST)
USUAL_FILES = {"hooks": "hooks/hooks.json", "mcpServers": ".mcp.json"}
ROOT_NAMES = ("CLAUDE_PLUGIN_ROOT", "PLUGIN_ROOT", "extensionPath")


@dataclass(kw_only=True)
class PluginWatch(Watch):
    name: str
    members: frozenset[str]  # its subagents and commands
    sees_use = True

    @property
    def acts_unseen(self) -> bool:
        return bool(self.members) or not self.sees_use

    def loaded(self, listing: Listing) -> bool | None:
        return None if listing.plugins is None else self.name in listing.plugins and not self.fault(listing)

    def fault(self, listing: Listing) -> str:
        return " ".join(error for error in listing.errors if self.name in error)

    def is_used_by(self, call: Call) -> bool:
        named = (call.arguments[key].text.lstrip("/") for key in ("skill", "subagent_type", "agent_name"))
        return call.kind in ("skill", "subagent") and any(
            name.startswith(f"{self.name}:") or name in self.members for name in named
        )


def settings_files(folder: Path) -> list[str]:
    """Those of a plugin that may hold secrets, by their paths in it."""
    manifests = [Json.load_settings(folder / name) for name in MANIFESTS]
    named = [path for manifest in manifests for key in USUAL_FILES for path in paths_in(manifest[key])]
    return [name for name in dict.fromkeys([*MANIFESTS, *USUAL_FILES.values(), *named]) if (folder / name).is_file()]


def paths_in(value: Json) -> list[str]:
    paths = (Path(one.text) for one in (value, *value) if one.text)
    return [str(path) for path in paths if path.suffix == ".json" and not path.is_absolute() and ".." not in path.parts]


def skill_folders(folder: Path) -> list[Path]:
    return sorted(file.parent for depth in ("*", "*/*") for file in folder.glob(f"skills/{depth}/{SKILL_FILE}"))


class Plugin:
    """The attempt's own copy. `manifests` are the files that its CLI takes for one, best first."""

    def __init__(self, added: Added, folder: Path, manifests: Sequence[str], cli: str) -> None:
        self.added, self.folder = added, folder
        shutil.copytree(added.copy, folder, symlinks=True)
        for skill in skill_folders(folder):
            if skill.name in added.options.get("without", ()):
                remove(skill)
        if manifests[0] == CLAUDE_MANIFEST and not any((folder / name).exists() for name in MANIFESTS):
            self.write(CLAUDE_MANIFEST, {"name": added.name})  # Claude Code alone needs none
        if not (found := [name for name in manifests if (folder / name).is_file()]):
            raise InputError(
                f"{added.source} has no {manifests[0]}, so it is no plugin for {cli}. "
                "Choose the agent that it was made for, or try its skills with lever=skill."
            )
        self.manifest_file, self.manifest = found[0], self.read(found[0])
        self.name = self.manifest["name"].text or added.name

    def read(self, name: str) -> Json:
        file = self.added.copy / name
        return Json(with_secrets(file, self.added.source / name)) if file.is_file() else Json.load(self.folder / name)

    def write(self, name: str, settings: Any) -> None:
        remove(self.folder / name)  # it may be a link, or read-only
        write(self.folder / name, settings)

    def files_of(self, key: str) -> Iterator[tuple[str, Json]]:
        names = dict.fromkeys([USUAL_FILES[key], *paths_in(self.manifest[key])])
        return ((name, settings) for name in names if (settings := self.read(name)))

    def take_servers(self) -> dict[str, Json]:
        """Out of the copy, so that they are started as any other server is."""
        servers = servers_in(self.manifest["mcpServers"].fields)
        for name, settings in self.files_of("mcpServers") if self.manifest_file != GEMINI_MANIFEST else ():
            servers |= servers_in(settings.value)
            remove(self.folder / name)
        self.manifest = Json({key: value for key, value in self.manifest.fields.items() if key != "mcpServers"})
        self.write(self.manifest_file, self.manifest.value)
        return servers

    def watch_hooks(self, record: Path, *, counts_as_use: bool) -> Iterator[Watch]:
        documents = [*self.files_of("hooks"), (self.manifest_file, self.manifest)]
        blocks = [(name, whole, whole["hooks"]["hooks"] or whole["hooks"]) for name, whole in documents]
        if hooked := [(name, whole, hooks) for name, whole, hooks in blocks if any(handlers(hooks))]:
            for name, whole, hooks in hooked:
                recorded(hooks, record)
                self.write(name, whole.value)
            label = f"the hooks of {self.name}"
            yield HookWatch(label=label, record=record, is_checked=False, counts_as_use=counts_as_use)

    def watch_members(self) -> Iterator[Watch]:
        members = frozenset(file.stem for kind in ("agents", "commands") for file in self.folder.glob(f"{kind}/*"))
        yield PluginWatch(label=f"the plugin {self.name}", name=self.name, members=members)
        yield from (watch_skill(skill, self.name) for skill in skill_folders(self.folder))
