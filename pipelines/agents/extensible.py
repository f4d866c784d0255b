"""The additions that are made alike for every CLI. Each CLI supplies the last step, in its own settings."""

import shlex
from abc import abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, ClassVar

from dotenv import dotenv_values

from pipelines.agents.additions import Added, merged
from pipelines.agents.base import Agent, Attempt
from pipelines.agents.events import Json
from pipelines.agents.hooks import WORD, HookWatch, check_events, checking_hook, recorded, with_commands
from pipelines.agents.instructions import text_of, watch_text
from pipelines.agents.launching import PROVIDER_VARIABLE
from pipelines.agents.plugins import ROOT_NAMES, Plugin
from pipelines.agents.servers import Server, ServerWatch, behind_a_shell, expanded, servers_in
from pipelines.agents.skills import install_skill, watch_skill
from pipelines.agents.watching import Watch
from pipelines.errors import InputError
from pipelines.sandboxes.view import OFFLINE
from pipelines.spec.conversion import suggestion
from pipelines.system.files import slug
from pipelines.system.redaction import is_credential
from pipelines.system.settings import map_texts, with_secrets

TRACES = "traces"  # in the scratch folder: what servers and hooks leave


class Extensible(Agent):
    skills_folder: ClassVar[str]  # in the scratch folder
    tool_prefix: ClassVar[str] = "mcp__{}__"  # of a server's tools
    lists_servers: ClassVar[bool] = False  # or fails without one; else a remote one is known only by its tools

    @abstractmethod
    def add_server(self, server: Server, attempt: Attempt) -> None:
        """Set it, with its tools allowed."""

    @abstractmethod
    def project_servers(self, attempt: Attempt) -> dict[str, Json]:
        """The MCP servers that the CLI would find in a plain checkout, started in the same folder."""

    def public(self, env: Mapping[str, str]) -> dict[str, str]:
        """What the agent's commands get of these variables."""
        granted = {name for name in self.spec.env if not PROVIDER_VARIABLE.fullmatch(name)}
        return {name: value for name, value in env.items() if name in granted or not is_credential(name, value)}

    def add_skill(self, added: Added, attempt: Attempt) -> None:
        target = attempt.scratch / self.skills_folder / added.name
        attempt.setup.folders += install_skill(added, target, attempt.scratch / "linked")
        attempt.setup.watches.append(watch_skill(target))

    def add_mcp(self, added: Added, attempt: Attempt) -> None:
        given = servers_in(with_secrets(added.copy, added.source))[added.name]
        paths = self.granted_paths(added, attempt)
        located = Json(map_texts(given.value, lambda text, _: paths.get(text, text)))
        self.start_server(expanded(added.name, located, self.user_env, attempt.cwd), attempt)

    def add_project_servers(self, attempt: Attempt) -> None:
        added = {watch.name for watch in attempt.setup.watches if isinstance(watch, ServerWatch)}
        for name, given in self.project_servers(attempt).items():
            if name not in added:
                server = expanded(name, given, self.public(self.user_env), attempt.cwd, is_required=False)
                self.start_server(server, attempt)

    def start_server(self, server: Server, attempt: Attempt) -> None:
        output = attempt.scratch / TRACES / f"server-{slug(server.name)}.output" if server.argv else None
        if self.sandbox and not self.spec.network:  # Codex would not pass these on from the sandbox
            server = replace(server, env=OFFLINE | server.env)
        self.add_server(behind_a_shell(server, attempt.cwd, output) if output else server, attempt)
        prefix, where = self.tool_prefix.format(server.name), self.reach if output else "is reached over the network"
        attempt.setup.watches.append(
            ServerWatch(
                label=f"the MCP server {server.name}",
                is_lever=False,
                is_required=server.is_required,
                name=server.name,
                prefix=prefix,
                output=output,
                sign="" if output or self.lists_servers else prefix,
                note=f"The MCP server {server.name} {where}.",
            )
        )

    @property
    def reach(self) -> str:
        """Of a server or a hook."""
        if not self.sandbox:
            return "runs outside any sandbox, with the network"
        return f"runs in the sandbox, with {'the' if self.spec.network else 'no'} network"

    def granted_paths(self, added: Added, attempt: Attempt) -> dict[str, str]:
        """The words of its commands that name the user's files, each with the path that it has in this attempt."""
        paths = {word: attempt.workspace / path for word, path in added.options.get("paths", {}).items()}
        attempt.setup.programs += [path for path in paths.values() if not path.is_relative_to(attempt.workspace)]
        return {word: str(path) for word, path in paths.items()}

    def watched_hooks(self, added: Added, attempt: Attempt, events: Collection[str]) -> dict[str, Any]:
        hooks, paths = Json(with_secrets(added.copy, added.source))["hooks"], self.granted_paths(added, attempt)
        check_events(hooks, events, self.cli)
        with_commands(hooks, lambda command: WORD.sub(lambda word: located(word[0], paths), command))
        record = attempt.scratch / TRACES / f"hooks-{slug(added.name)}"
        note = f"Each command in {added.source.name} {self.reach}."
        watch = HookWatch(label=f"the hooks in {added.source.name}", record=record, is_checked=True, note=note)
        attempt.setup.watches.append(watch)
        check = checking_hook(hooks, record)
        whole: dict[str, Any] = merged(check, recorded(hooks, record))
        return whole

    def watched_prompt(self, added: Added, attempt: Attempt) -> str:
        text = text_of(added.copy)
        attempt.setup.watches.append(watch_text(f"the system prompt {added.source.name}", text))
        return f"{text.strip()}\n\n"

    def level_of(self, added: Added, attempt: Attempt, levels: Collection[str]) -> str:
        if (level := str(added.options["level"]).lower()) not in levels:
            raise InputError(f"{self.cli} has no effort {level!r}. {suggestion(level, levels)}")
        attempt.setup.watches.append(Watch(label=f"the effort {level}", acts_when_sent=True))
        return level

    def watch_plugin(self, plugin: Plugin, attempt: Attempt, server_name: str = "{server}") -> None:
        """Also starts its servers."""
        stored = {name: value or "" for name, value in dotenv_values(plugin.added.source / ".env").items()}
        (data := attempt.scratch / f"data-{slug(plugin.name)}").mkdir(exist_ok=True)
        own = dict.fromkeys(ROOT_NAMES, str(plugin.folder)) | {"CLAUDE_PLUGIN_DATA": str(data)}
        declared = {one["envVar"].text for one in plugin.manifest["settings"]}
        passed = stored | {name: value for name, value in self.user_env.items() if name in declared} | own
        for name, given in plugin.take_servers().items():
            name = server_name.format(plugin=plugin.name, server=name)
            server = expanded(name, given, self.user_env | passed, attempt.cwd)
            cwd = server.cwd and str(plugin.folder / server.cwd)
            self.start_server(replace(server, env=passed | server.env, cwd=cwd), attempt)
        record = attempt.scratch / TRACES / f"plugin-{slug(plugin.name)}"
        for watch in plugin.watch_hooks(record, counts_as_use=not attempt.asks_trigger):
            attempt.setup.watches.append(replace(watch, note=f"Each hook of {plugin.name} {self.reach}."))
        attempt.setup.watches += plugin.watch_members()


def located(word: str, paths: Mapping[str, str]) -> str:
    return shlex.quote(paths[word]) if word in paths else word
