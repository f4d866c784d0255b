"""The settings of Codex's own sandbox, which stands in for leverlab's on macOS."""

from pipelines.agents.base import Agent, Attempt
from pipelines.agents.login import Login


def own_sandbox(agent: Agent, login: Login, attempt: Attempt) -> dict[str, object]:
    denied = [str(path) for path in (*attempt.unreadable, *login.folders) if path.exists()]
    denied.append(str(attempt.scratch / "codex/config.toml"))
    usable = map(str, (attempt.workspace, attempt.workspace / ".git", attempt.scratch, *agent.writable))
    paths = {":root": "read"} | dict.fromkeys(denied, "none") | dict.fromkeys(usable, "write")
    return {"filesystem": paths, "network": {"enabled": agent.spec.network}}
