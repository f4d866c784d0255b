"""The signs that something was not installed."""

import re
from collections.abc import Collection
from pathlib import Path

from pipelines.agents.events import Json

MISSING = re.compile(
    r"No module named '([\w.]+)'|Cannot find (?:module|package) '([@\w][^']*)'"
    r"|Failed to resolve import \"([@\w][^\"]*)\""
    r"|no required module provides package ([^\s;]+)|missing go\.sum entry for module providing package (\S+)"
    r"|no matching package named `([\w-]+)`|failed to download `([\w-]+)"
    r"|(Could not resolve) (?:all )?(?:dependencies|files)"
)


def missing_dependency(output: str, own_names: Collection[str], prompt: str) -> str | None:
    """A package that the tests could not find, which neither the project has nor the prompt asks for."""
    for match in MISSING.finditer(output):
        name = next(filter(None, match.groups()))
        top = re.split(r"[./]", name)[0] if match[1] or not name.startswith("@") else name
        is_alias = name.startswith("@/")
        if not is_alias and top not in own_names and not re.search(rf"(?<![\w-]){re.escape(top)}(?![\w-])", prompt):
            return name if not match[8] else "a dependency"
    return None


def is_installed_as_copy(workspace: Path) -> bool:
    """Whether setup copied the project into its virtual environment, where no edit reaches it."""
    records = workspace.glob("*/lib/python*/site-packages/*.dist-info/direct_url.json")
    origins = [Json.load(record) for record in records]
    return any(
        origin["url"].text.rstrip("/") == workspace.as_uri() and not origin["dir_info"]["editable"]
        for origin in origins
    )
