"""The settings of Codex's own sandbox, which stands in for leverlab's on macOS."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pipelines.agents.base import Attempt
from pipelines.agents.headless import HeadlessCli
from pipelines.agents.login import Login
from pipelines.sandboxes.lookups import listing
from pipelines.sandboxes.view import hidden_tools


def own_sandbox(agent: HeadlessCli, login: Login, attempt: Attempt) -> dict[str, object]:
    tools = hidden_tools(replace(attempt.policy(login.env), private=login.folders, programs=[agent.program]))
    hidden = [path.resolve() for path in (*attempt.unreadable, *login.folders) if path.exists()]
    denied = [part for path in hidden for part in around(tools, str(path))]
    denied.append(str(attempt.scratch / "codex/config.toml"))
    usable = map(str, (attempt.workspace, attempt.workspace / ".git", attempt.scratch, *agent.writable))
    paths = {":root": "read"} | dict.fromkeys(denied, "none") | dict.fromkeys(usable, "write")
    return {"filesystem": paths, "network": {"enabled": agent.spec.network}}


def around(tools: list[str], path: str) -> Iterator[str]:
    """The path in parts that leave the tools out, since Codex may show nothing read-only inside what it denies."""
    if not any(Path(tool).is_relative_to(path) for tool in tools):
        yield path
    elif path not in tools:
        yield from (part for entry in listing(path) if not entry.is_symlink() for part in around(tools, entry.path))
