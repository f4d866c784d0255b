"""The settings of Claude Code's own sandbox, which stands in for leverlab's on macOS."""

from dataclasses import replace

from pipelines.agents.base import Attempt
from pipelines.agents.headless import HeadlessCli
from pipelines.agents.login import Login
from pipelines.sandboxes.view import hidden_tools


def own_sandbox(agent: HeadlessCli, login: Login, attempt: Attempt) -> dict[str, object]:
    usable = [str(path) for path in (attempt.workspace, attempt.scratch, *agent.writable)]
    denied = [str(path) for path in (*attempt.unreadable, *login.folders, *login.files)]
    tools = hidden_tools(replace(attempt.policy(login.env), private=login.folders, programs=[agent.program]))
    return {
        "enabled": True,
        "failIfUnavailable": True,
        "allowUnsandboxedCommands": False,
        "filesystem": {"allowWrite": usable, "denyRead": denied, "allowRead": [*usable, *tools]},
        "network": {"allowLocalBinding": True, "allowedDomains": ["*"] if agent.spec.network else []},
    }
