"""One question to a model, with no tools and no project: for the judge, and for drafting."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pipelines.agents.base import Agent, AgentRun, Attempt
from pipelines.errors import HarnessError
from pipelines.system.files import empty_folder
from pipelines.system.redaction import Secrets
from pipelines.system.supervisor import Supervisor
from pipelines.workspaces.roots import temporary_root

SEARCHED_CHARACTERS = 50_000


@contextmanager
def spare_attempt(
    prompt: str, supervisor: Supervisor, timeout: float, unreadable: tuple[Path, ...] = ()
) -> Iterator[Attempt]:
    """An attempt in empty folders, which are removed afterwards."""
    with temporary_root() as root:
        workspace, scratch, logs = (empty_folder(root / name) for name in ("workspace", "scratch", "logs"))
        yield Attempt(prompt, workspace, scratch, logs, supervisor, timeout, unreadable=unreadable)


def ask(agent: Agent, attempt: Attempt, schema: dict[str, Any]) -> AgentRun:
    """With the agent's secrets blanked, and a failure of the harness as one of the service."""
    try:
        run = agent.ask(attempt, schema)
    except HarnessError as error:
        run = AgentRun(status="error", seconds=0, detail=str(error))
    secrets = Secrets(agent.secrets())
    run.reply, run.detail = secrets.blank(run.reply), run.detail and secrets.blank(run.detail)
    return run


def objects_in(reply: str) -> Iterator[dict[str, Any]]:
    """The JSON objects in a reply, whatever prose or fences stand round them. The one that begins last comes first."""
    for brace in reversed(list(re.finditer(r"\{", reply[-SEARCHED_CHARACTERS:]))):
        with suppress(ValueError, RecursionError):
            yield json.JSONDecoder().raw_decode(brace.string, brace.start())[0]
