"""The settings of Claude Code's own sandbox, which stands in for leverlab's on macOS."""

from pipelines.agents.base import Agent, Attempt
from pipelines.agents.login import Login


def own_sandbox(agent: Agent, login: Login, attempt: Attempt) -> dict[str, object]:
    usable = [str(path) for path in (attempt.workspace, attempt.scratch, *agent.writable)]
    denied = [str(path) for path in (*attempt.unreadable, *login.folders, *login.files)]
    return {
        "enabled": True,
        "failIfUnavailable": True,
        "allowUnsandboxedCommands": False,
        "filesystem": {"allowWrite": usable, "denyRead": denied, "allowRead": usable},
        "network": {"allowLocalBinding": True, "allowedDomains": ["*"] if agent.spec.network else []},
    }
