"""A user's JSON settings, such as MCP servers or hooks, and the secrets that stand in them."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pipelines.errors import InputError
from pipelines.system.redaction import SHORTEST_SECRET, is_secret, secret_values

LARGEST_FILE = 4 << 20
LEFT_OUT = "[secret]"
ASSIGNMENT = re.compile(r"(?<![\w-])([\w-]+)(?:=|: *)[\"']?(?:(?:Bearer|Basic|token) +)?(?=([^\s&;\"']{1,4000}))", re.I)
FLAG = re.compile(r"(?<!\S)(--[\w-]+) +[\"']?([^\s&;\"']+)")
REFERENCE = re.compile(r"\$\{?\w+.*|\{env:\w+\}|[~.]*/.*")  # names where a secret is, and holds none


def parse_settings(text: str) -> Any:
    """With the comments and trailing commas that editors allow."""
    import json5

    return json5.loads(text.strip() or "{}")


def read_settings(file: Path) -> Any:
    if file.stat().st_size > LARGEST_FILE:
        raise InputError(f"{file} is over {LARGEST_FILE >> 20} MiB, which no settings file is. Name another file.")
    try:
        return parse_settings(file.read_text(encoding="utf-8-sig", errors="replace"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is not valid JSON: {error}. Mend it.") from None


def map_texts(value: Any, change: Callable[[str, str], str], name: str = "") -> Any:
    """`change` also gets what names the text: its key, or the flag before it in a list."""
    if isinstance(value, dict):
        return {key: map_texts(item, change, key) for key, item in value.items()}
    if isinstance(value, list):
        flags = [item if isinstance(item, str) and re.fullmatch(r"--[\w-]+", item) else "" for item in value]
        return [map_texts(item, change, flag) for item, flag in zip(value, ["", *flags], strict=False)]
    return change(value, name) if isinstance(value, str) else value


def secrets_of(text: str, name: str) -> list[str]:
    named = [(name, text.rpartition(" ")[2]), (name, text), *ASSIGNMENT.findall(text), *FLAG.findall(text)]
    found = [value for key, value in named if is_secret(key.replace("-", "_")) and "${" not in value]
    found += secret_values({"": text})
    return [value for value in found if len(value) >= SHORTEST_SECRET and not REFERENCE.fullmatch(value)]


def secrets_in(settings: Any) -> list[str]:
    found: list[str] = []

    def note(text: str, name: str) -> str:
        found.extend(secrets_of(text, name))
        return text

    map_texts(settings, note)
    return found


def without_secrets(settings: Any) -> Any:
    def blank(text: str, name: str) -> str:
        for secret in sorted(secrets_of(text, name), key=len, reverse=True):
            text = text.replace(secret, LEFT_OUT)
        return text

    return map_texts(settings, blank)


def with_secrets(copy: Path, source: Path) -> Any:
    """The settings of a copy that lacks them. They come from the user's file, which may differ in nothing else."""
    settings = read_settings(copy)
    if LEFT_OUT not in str(settings):
        return settings
    if source.is_file() and LEFT_OUT in str(read_settings(source)):
        raise InputError(f"{source} has {LEFT_OUT} in place of a secret. Write ${{NAME}} there, and set that variable.")
    if not source.is_file() or without_secrets(whole := read_settings(source)) != settings:
        raise InputError(
            f"the secrets in {source} were not stored, and that file has since changed or gone. "
            "Put it back, or start afresh with each secret written as ${NAME} and set in the environment."
        )
    return whole
