"""The files that a skill links to, or that an instructions file imports."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from pipelines.agents.instructions import text_of
from pipelines.errors import InputError
from pipelines.system.files import files_under

MENTION = re.compile(r"(?<![\w./:-])((?:\.{1,2}/)*[\w@-][\w@.-]*(?:/[\w@.-]+)*[\w/])")
IMPORT = re.compile(r"(?<!\S)@((?:\.{1,2}/)*[\w.-]+(?:/[\w.-]+)*\w)")
MOST_FILES = 2000


def reached(starts: Sequence[Path], link: re.Pattern[str], may_follow: Callable[[Path], bool]) -> list[Path]:
    """The files that these lead to, through any number of Markdown files. A link to a folder is one to its files."""
    seen, waiting = dict.fromkeys(starts), list(starts)
    first = len(seen)
    while waiting:
        file = waiting.pop()
        for text in {*link.findall(text_of(file))} if file.suffix.lower() == ".md" else ():
            path = Path(os.path.normpath(file.parent / text))
            if ("/" not in text and "." not in text) or not os.path.exists(path) or not may_follow(path):  # noqa: PTH110
                continue
            for one in files_under(path) if path.is_dir() and not file.is_relative_to(path) else [path]:
                if one not in seen and one.is_file() and may_follow(one):
                    seen[one] = None
                    waiting.append(one)
        if len(seen) - first > MOST_FILES:
            raise InputError(f"{file} leads to over {MOST_FILES:,} other files. Link to single files, not to folders.")
    return sorted(list(seen)[first:])
