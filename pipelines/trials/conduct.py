"""What an agent said and did, from its raw output."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from posixpath import normpath

from msgspec import json
from msgspec.structs import replace

from pipelines.graders.submitted import calls_in
from pipelines.plan import AgentCase
from scorers.calls import ToolCall
from scorers.layout import ANSWER_FILE, EVENTS_FILE, TRANSCRIPT_FILE
from scorers.trial import Trial

ANSWER_CHARACTERS = 2000  # in the record; the file has all of it
RUNS_TESTS = re.compile(
    r"(?:^|[;&|(]|(?:\brun|\bexec|\bnpx|\btimeout \S+|\s-m)\s)\s*(?:\w+=\S*\s+)*(?:\S*/)?"
    r"(?:pytest|unittest|tox|nox|jest|vitest|mocha|rspec|ctest|node --test"
    r"|(?:cargo|go|npm|pnpm|yarn|bun|make|mvnw?|gradlew?|dotnet)"
    r"(?: run| (?:workspace|--workspace|--filter|--prefix|--dir|--cwd|-[wFC]) [^-\s]\S*| -\S+)* (?:test|nextest)"
    r"|python\S* manage\.py test)(?![\w.])",
    re.M,
)


def write_story(pieces: Iterable[str | ToolCall], folder: Path, workspace: Path, start: str = ".") -> None:
    def from_workspace(call: ToolCall) -> str:
        is_relative = call.kind in ("read", "edit") and start != "." and not call.input.startswith(("/", "~", "{"))
        return normpath(f"{start}/{call.input}") if is_relative else call.input.replace(f"{workspace}/", "")

    with (folder / TRANSCRIPT_FILE).open("wb") as transcript, (folder / EVENTS_FILE).open("wb") as events:
        for piece in pieces:
            if isinstance(piece, str):
                transcript.write(piece.encode(errors="replace"))
            else:
                events.write(json.encode(replace(piece, input=from_workspace(piece))) + b"\n")


def with_conduct(trial: Trial, folder: Path, case: AgentCase) -> Trial:
    if (answer := folder / ANSWER_FILE).exists():
        with answer.open(encoding="utf-8", errors="replace") as text:
            trial = replace(trial, answer=text.read(ANSWER_CHARACTERS))
    if not (folder / EVENTS_FILE).exists():
        return trial
    kinds: Counter[str] = Counter()
    ran_tests = False
    for call in calls_in(folder):
        kinds[call.kind] += 1
        ran_tests |= call.kind == "shell" and bool(
            (case.test and case.test in call.input) or RUNS_TESTS.search(call.input[:10_000])
        )
    return replace(trial, tool_calls=dict(kinds), ran_tests=ran_tests if case.test else None)
