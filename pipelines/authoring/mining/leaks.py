"""Keeps the fix out of a prompt, and whatever points to it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pipelines.authoring.mining.commits import Commit
from pipelines.authoring.mining.declarations import declarations

TRAILER = re.compile(
    r"\s*([\w-]+-(by|id|to|on)|fixes|closes|resolves|refs?|see|pr-url|cc):|\s*\(cherry picked|-{3,}$", re.I
)
BOILERPLATE = re.compile(r"(\* )?Merge (commit from fork|pull request|(remote-tracking )?branch)\b|See merge request")
DIFF = re.compile(r"^(diff --git |--- a/|@@ .* @@).*|^(```|~~~)(diff|patch)\n.*?(\2|\Z)", re.S | re.M)
FENCED = re.compile(r"^(```|~~~).*?(^\1|\Z)", re.S | re.M)
SPAN = re.compile(r"(``?)([^`\n]+)\1")
URL = r"https?://[^\s)]+/(?:commits?|pull|issues|compare|merge_requests|advisories)/[^\s)>]+"
POINTER = "|".join(
    [
        rf"\[[^\]\n]*\]\({URL}\)|`[^`\n]*<{URL}>`_*|<?{URL}>?",
        r"[:{](?:issue|pr|pull|gh|ghsa|cve|commit|user)[:}]`[^`\n]*`",  # Sphinx
        r"\[#\d+\]|(?:[\w.-]+/[\w.-]+)?#\d+\b|(?:gh-|issue ?|pr ?)\d+\b|GHSA(?:-\w{4}){3}|CVE-\d+-\d+",
        r"commit [0-9a-f]{7,40}\b|[0-9a-f]{40}\b|(?:by|thanks(?: to)?) @[\w-]+",
    ]
)
LEAD = r"\b(?:fix(?:e[sd])?|close[sd]?|resolve[sd]?|see|refs?|issue|pr|by|in|on|with):? *"
REFERENCE = re.compile(rf"(?:{LEAD})?(?<![\w&])(?:{POINTER})(?:: +)?", re.I)
EMPTY_BRACKETS = re.compile(r" ?(?<!\w)\([ ,;]*\)(?![`\w]| =>)")
CODE_LIKE = re.compile(r"[^\w\s.,;\"']|^(return|raise|throw|yield)\b")
OPERATOR = re.compile(r"[?!=<>|&%*+\\\[]")
SHORTEST_LEAK = 8  # characters of a line of the patch, spaces aside; anything shorter is in any prose
SHORTEST_REMARK = 3  # words; what is left of "Follow-up on #12" says nothing


class Fix(NamedTuple):
    lines: Sequence[str]  # of code that it adds
    known: str = ""  # the code that it replaces, and its tests: a part of a line that stands there gives nothing away


def squeezed(text: str) -> str:
    return "".join(text.split()).rstrip(";,:{")


def fix_of(commit: Commit) -> Fix:
    """Not the lines that only moved, nor signatures and bare strings, which a prompt may have to state."""
    found = []
    for path in commit.sources:
        text, edit = commit.new(path), commit.edits[path]
        heads = {number for one in declarations(text) if one.kind != "value" for number in one.head}
        for number in sorted(edit.numbers):
            line = text.lines[number]
            if line.text.strip() in edit.removed or (text.lexer and not re.search(r"\w", line.code)):
                continue
            if number not in heads or not line.code.rstrip().endswith((":", "{", ",", "(", ")")):
                found.append(text.joined(range(number, number + 1)))
    known = [
        *(commit.edits[path].removed for path in commit.sources),
        *(commit.edits[path].added for path in commit.tests),
    ]
    return Fix(found, "\n".join(line for lines in known for line in lines))


def without_code(text: str, fix: Fix) -> str:
    """Less whatever quotes a line of the fix, however it is spaced or wrapped, or an expression from one."""
    code = {line for line in fix.lines if CODE_LIKE.search(line) and len(re.findall(r"\w+", line)) > 1}
    code |= {line.removeprefix("return ") for line in code if re.search(r"[-+*/%(<>\[]", line)}
    leaks = sorted(line for line in map(squeezed, code) if len(line) >= SHORTEST_LEAK)

    def is_leak(part: str) -> bool:
        part = "".join(part.split())
        return any(line in part for line in leaks)

    def is_excerpt(part: str) -> bool:
        is_expression = len(part := squeezed(part)) >= SHORTEST_LEAK // 2 and OPERATOR.search(part)
        return bool(is_expression) and any(part in line for line in leaks) and part not in squeezed(fix.known)

    text = FENCED.sub(lambda block: "" if is_leak(block[0]) else block[0], text)
    lines = SPAN.sub(lambda span: "…" if is_leak(span[2]) or is_excerpt(span[2]) else span[0], text).split("\n")
    while is_leak(whole := "".join("".join(lines).split())):
        start, leak = next((whole.index(leak), leak) for leak in leaks if leak in whole)
        owners = [number for number, line in enumerate(lines) for _ in "".join(line.split())]
        del lines[owners[start] : owners[start + len(leak) - 1] + 1]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def without_references(line: str, *, is_subject: bool) -> str | None:
    if not REFERENCE.search(line):
        return line.rstrip()
    rest = re.sub(
        r"(?<=\S)[ ,]+(?=[.,;)](\s|$))|(?<=\S) (?= )", "", EMPTY_BRACKETS.sub("", REFERENCE.sub("", line))
    ).rstrip(" ,")
    rest = rest.lstrip(" ,:;-–") if REFERENCE.match(line) else rest
    words = re.findall(r"[\w-]*\w", rest)
    ends_sentence = words and words[0].islower() and not REFERENCE.match(line.lstrip())
    return rest if is_subject or ends_sentence or len(words) >= SHORTEST_REMARK else None


def without_patch(message: str, fix: Fix) -> str:
    """The message, less trailers, references, diffs and whatever quotes a line of code that the patch adds."""
    lines = [
        without_references(line, is_subject=not number)
        for number, line in enumerate(without_code(DIFF.sub("", message), fix).split("\n"))
        if not (number and TRAILER.match(line)) and not BOILERPLATE.match(line)
    ]
    return without_code("\n".join(line for line in lines if line is not None), fix)  # what is left may join up
