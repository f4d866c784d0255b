"""The names that a change is about, read from the layout of source in any language."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from pipelines.authoring.proposing.changes import Change

MODIFIERS = r"(?:(?:export|default|pub(?:\(\w+\))?|public|private|protected|static|final|async|unsafe) +)*"
DECLARATION = re.compile(
    rf"^(?P<indent>[ \t]*){MODIFIERS}(?:def|fn|fun|func(?: \([^)]*\))?|function\*?|class) +(?P<name>\w+)"
    rf"|^{MODIFIERS}(?:(?:const|let|var) +(?P<value>\w+)|(?P<assigned>\w+)(?::[^=]+)? = )"
)
COMMENT = re.compile(r"\s*(#|//|/\*|\*\s|\*/|\*?$)")


@dataclass
class Block:
    name: str
    first: int
    lines: list[str]
    is_outermost: bool

    @property
    def code(self) -> str:
        return "\n".join(line for line in self.lines if not COMMENT.match(line))

    def has_code_at(self, numbers: set[int]) -> bool:
        return any(number in numbers and not COMMENT.match(line) for number, line in enumerate(self.lines, self.first))


def blocks(text: str) -> Iterator[Block]:
    """Each runs up to the next declaration that is no deeper, and begins with its decorators."""
    lines, starts = text.split("\n"), []
    decorated: int | None = None
    for index, line in enumerate(lines):
        if match := DECLARATION.match(line):
            name = match["name"] or match["value"] or match["assigned"]
            starts.append((index if decorated is None else decorated, len(match["indent"] or ""), name))
            decorated = None
        elif decorated is None and line.lstrip().startswith("@"):
            decorated = index
    for place, (start, depth, name) in enumerate(starts):
        end = next((starts[later][0] for later in range(place + 1, len(starts)) if starts[later][1] <= depth), None)
        yield Block(name, start + 1, lines[start:end], not depth)


def mentions(text: str, names: set[str]) -> bool:
    """As a word, or as a part of a test's name such as `test_parse_url` or `TestParseURL`."""
    forms = (re.sub(r"_+", "_?", name.strip("_")) for name in names if name.strip("_"))
    words = "|".join(sorted(forms))
    return bool(words and re.search(rf"(?:(?<![a-z])|(?<=test))(?:{words})(?:tests?)?(?![a-z])", text, re.I))


def changed_names(change: Change) -> tuple[set[str], set[str]]:
    """Of the declarations that it edits; and of those that hold or use them, in the same files."""
    own, near = set[str](), set[str]()
    for path in change.sources:
        for side, numbers in zip(change.sides, change.lines(path), strict=True):
            every = [block for block in blocks(side.text(path)) if not block.name.startswith("__")]
            edited = [block for block in every if block.has_code_at(numbers)]
            holders = [
                one for one in edited if any(one.first < two.first < one.first + len(one.lines) for two in edited)
            ]
            names = {block.name for block in edited if block not in holders or "class " not in block.code[:200]}
            own |= names
            near |= {block.name for block in every if names & set(re.findall(r"\w+", block.code))}
    return own, near - own
