"""What a command may see of the user's environment, and what may be kept of its output."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

# These name the results, the user's own checkout or leverlab's Prefect server.
HARNESS_NAME = re.compile(
    r"PREFECT_.*|DASK_.*|LEVERLAB_.*|OLDPWD|_|VIRTUAL_ENV|UV_PROJECT_ENVIRONMENT|GITHUB_(STEP_SUMMARY|OUTPUT|ENV|PATH)"
    r"|GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|PREFIX)"
)
SECRET_NAME = re.compile(
    r"(^|_)(KEY|APIKEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?|AUTHORIZATION|AUTH_STRING|CUSTOM_HEADERS)(_|$)", re.I
)
URL_LOGIN = re.compile(r"(?<=://)[^/@\s]+@")
WITHHELD_VALUE = re.compile(r"\[secret (\d+)\]")  # stands for one in a stored plan
SHORTEST_SECRET = 8  # a shorter value would blank ordinary words
REDACTED = b"[redacted]"
CHUNK_BYTES = 1 << 20


def is_secret(name: str) -> bool:
    return bool(SECRET_NAME.search(name)) and not name.startswith("GIT_CONFIG_KEY_")


def user_environment() -> dict[str, str]:
    """For agents and `setup`, which may need the user's keys."""
    return {name: value for name, value in os.environ.items() if not HARNESS_NAME.fullmatch(name)}


def check_environment() -> dict[str, str]:
    """For checks, which run what an agent wrote."""
    return {name: value for name, value in user_environment().items() if not is_secret(name)}


def longest_first(secrets: Iterable[str]) -> list[str]:
    return sorted({value for value in secrets if len(value) >= SHORTEST_SECRET}, key=len, reverse=True)


def redacted(text: str, secrets: Iterable[str]) -> str:
    for value in longest_first(secrets):
        text = text.replace(value, REDACTED.decode())
    return text


def redact_file(source: Path, target: Path, secrets: Iterable[str]) -> None:
    """Copy a file of any size with the secrets blanked."""
    values = [os.fsencode(value) for value in longest_first(secrets)]
    overlap = max(map(len, values), default=1) - 1
    with source.open("rb") as reader, target.open("wb") as writer:
        held = b""
        while chunk := reader.read(CHUNK_BYTES):
            text = held + chunk
            for value in values:
                text = text.replace(value, REDACTED)
            cut = max(0, len(text) - overlap)  # the rest may be the start of a secret
            writer.write(text[:cut])
            held = text[cut:]
        writer.write(held)


def is_credential(name: str, value: str) -> bool:
    return bool(is_secret(name) or URL_LOGIN.search(value) or WITHHELD_VALUE.fullmatch(value))
