"""A commit's message as a task: what was wanted, without the patch or a way to find it."""

import re
from collections.abc import Collection
from typing import NamedTuple

from pipelines.agents import Agent
from pipelines.authoring.mining.commits import Commit, PassedOver
from pipelines.graders.checks import CheckRun

TRAILER = re.compile(
    r"\s*([\w-]+-(by|id|to|on)|fixes|closes|resolves|refs?|see|pr-url|cc):|\s*\(cherry picked|-{3,}$", re.I
)
BOILERPLATE = re.compile(r"Merge (commit from fork|pull request|branch)\b")
DIFF = re.compile(r"^(diff --git |--- a/|@@ .* @@).*|^(```|~~~)(diff|patch)\n.*?(\2|\Z)", re.S | re.M)
FENCED = re.compile(r"^(```|~~~).*?(^\1|\Z)", re.S | re.M)
POINTER = r"(?:[\w.-]+/[\w.-]+)?#\d+|\bgh-\d+|https?://\S+/(?:commit|pull|issues|compare|merge_requests)/[^\s)]+"
REFERENCE = re.compile(
    rf"(?:\b(?:fix(?:e[sd])?|close[sd]?|resolve[sd]?|see|issue|pr):? *)?(?<![\w&])(?:{POINTER})\b(?:: +)?",
    re.I,
)
EMPTY_BRACKETS = re.compile(r" \([ ,]*\)")
DEFINITION = re.compile(r"\b(?:def|class|function|func|fn|struct|enum|interface|const)\s+(\w+)|\bexports\.(\w+)\s*=")
FILLER = {
    "a",
    "the",
    "and",
    "some",
    "more",
    "minor",
    "small",
    "wip",
    "stuff",
    "bug",
    "bugs",
    "test",
    "tests",
    "it",
    "typo",
}
FILLER |= {"fix", "fixes", "fixed", "update", "updates", "updated", "change", "changes", "chore", "feat", "review"}
SHORTEST_LEAK = 8  # characters of a line of the patch, spaces aside; anything shorter is in any prose
SHORTEST_REMARK = 3  # words; what is left of "Follow-up on #12" says nothing
MAX_CHARACTERS = 3000
INSTRUCTION = "Make this change to the project. Tests that you cannot see will check it."


def squeezed(text: str) -> str:
    return "".join(text.split()).rstrip(";,:{")


def without_references(line: str, *, is_subject: bool) -> str:
    if not REFERENCE.search(line):
        return line.rstrip()
    rest = EMPTY_BRACKETS.sub("", REFERENCE.sub("", line)).strip()
    rest = rest.lstrip(" ,:;-–") if REFERENCE.match(line) else rest
    return rest if is_subject or len(rest.split()) > SHORTEST_REMARK else ""


def without_patch(message: str, added: Collection[str]) -> str:
    """The message, less trailers, references, diffs and whatever quotes a line of code that the patch adds."""
    code = {line for line in added if re.search(r"[=(\[]|^return\b", line) and line[0] not in "#/*"}
    code |= {line.removeprefix("return ") for line in code if re.search(r"[-+*/%(<>\[]", line)}
    leaks = [line for line in map(squeezed, code) if len(line) >= SHORTEST_LEAK]

    def is_leak(text: str) -> bool:
        text = "".join(text.split())
        return any(line in text for line in leaks)

    text = FENCED.sub(lambda block: "" if is_leak(block[0]) else block[0], DIFF.sub("", message))
    text = re.sub(r"`[^`\n]+`", lambda span: "…" if is_leak(span[0]) else span[0], text)
    lines = [
        without_references(line, is_subject=not number)
        for number, line in enumerate(text.split("\n"))
        if not (number and TRAILER.match(line)) and not BOILERPLATE.match(line) and not is_leak(line)
    ]
    kept = "\n".join(line if line.strip(" .,") else "" for line in lines)
    return re.sub(r"\n{3,}", "\n\n", kept).strip()[:MAX_CHARACTERS]


def new_names(commit: Commit, added: list[str]) -> list[str]:
    """What the tests call but the parent lacks. No agent could guess these."""
    defined = {name or exported for line in added for name, exported in DEFINITION.findall(line)}
    used = set(re.findall(r"\w+", "\n".join(commit.changed_lines(commit.tests))))
    return sorted(name for name in defined & used if not commit.before.mentioning(name, "*"))


def intent_of(commit: Commit) -> str:
    """What was wanted. Its first line is a title."""
    task = without_patch(commit.message[: 10 * MAX_CHARACTERS], commit.changed_lines(commit.sources))
    if not set(re.findall(r"[^\W\d]+", task.lower())) - FILLER:
        raise PassedOver("has a message that does not say what to do")
    return task


class Brief(NamedTuple):
    prompt: str
    ignored_tests: tuple[str, ...] = ()
    drafted_by: str | None = None  # the model that wrote the prompt


def brief_for(commit: Commit, task: str, on_base: CheckRun, solved: CheckRun, writer: Agent | None) -> Brief:
    """The runs are of the commit's own tests, where those can be run alone."""
    names = [name for name in new_names(commit, commit.changed_lines(commit.sources)) if name not in task]
    interface = f" They use these new names: {', '.join(names)}." if names else ""
    return Brief(f"{task}\n\n{INSTRUCTION}{interface}")
