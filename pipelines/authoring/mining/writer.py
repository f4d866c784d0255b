"""Has a model write a case's prompt as an issue. It never sees the fix."""

from pathlib import Path

import msgspec

from pipelines.agents import Agent
from pipelines.agents.asking import ask, objects_in, spare_attempt
from pipelines.system.supervisor import Supervisor

PROMPT = Path(__file__).with_name("issue_prompt.txt")
TIMEOUT, MAX_TEST_CHARACTERS = 300, 20_000


class Issue(msgspec.Struct, forbid_unknown_fields=True):
    issue: str


class NoIssue(Exception):
    """With the reason."""


def written_issue(writer: Agent, notes: str, tests: str, supervisor: Supervisor) -> tuple[str, str]:
    """The text, and who wrote it."""
    prompt = PROMPT.read_text(encoding="utf-8").format(notes=notes, tests=tests[:MAX_TEST_CHARACTERS])
    with spare_attempt(prompt, supervisor, TIMEOUT) as attempt:
        run = ask(writer, attempt, msgspec.json.schema_components([Issue])[1]["Issue"])
    if run.status != "completed":
        raise NoIssue(run.detail or run.status)
    issue = next((one["issue"] for one in objects_in(run.reply) if "issue" in one), None)
    if not isinstance(issue, str):
        raise NoIssue("its reply holds no issue")
    return issue, run.model or writer.spec.model or writer.spec.kind
