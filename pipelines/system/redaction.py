"""Tells secrets from other values, and keeps them out of all that is stored."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import IO
from urllib.parse import unquote

SECRET_NAME = re.compile(
    r"(APIKEY|TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|AUTHORIZATION|AUTH_STRING|CUSTOM_HEADERS)(_|$)"
    r"|(^|_)KEY(_|$)|_(PAT|PASS|PWD|AUTH|JWT|DSN|COOKIE|WEBHOOK|WEBHOOK_URL|CONNECTION_STRING)$",
    re.I,
)
# Settings whose names only look so: switches such as CLAUDE_CODE_SKIP_BEDROCK_AUTH, and git's list of settings.
NOT_SECRET_NAME = re.compile(r"GIT_CONFIG_KEY_\d+|.*_SKIP_\w+_AUTH")
TOKEN = re.compile(
    r"\b(gh[pousr]_|github_pat_|glpat-|sk-|sk_live_|xox[abeprs]-|npm_|pypi-|hf_|AIza|AKIA|eyJ)(?=[\w.-]*\d)[\w.-]{16,}"
)
URL_LOGIN = re.compile(r"(?<=://)[^/@\s]+@")
INNER_PASSWORD = re.compile(r"://[^/@\s:]*:([^/\s]+)@|\b(?:password|pwd|accountkey)=([^;&\s]+)", re.I)
WITHHELD_VALUE = re.compile(r"\[secret (\d+)\]")  # stands for one in a stored plan
SHORTEST_SECRET = 6
WORD = re.compile(rb"[A-Za-z]{1,19}|.{1,7}", re.S)  # a password such as "postgres", which honest text may hold too
REDACTED = b"[redacted]"
CHUNK_BYTES = 1 << 20


def is_secret(name: str) -> bool:
    return bool(SECRET_NAME.search(name)) and not NOT_SECRET_NAME.fullmatch(name)


def is_credential(name: str, value: str) -> bool:
    """By its name, or by what it holds."""
    return is_secret(name) or bool(
        TOKEN.search(value) or INNER_PASSWORD.search(value) or WITHHELD_VALUE.fullmatch(value)
    )


def secret_values(variables: Mapping[str, str]) -> list[str]:
    found = [value for name, value in variables.items() if is_secret(name)]
    for value in variables.values():
        found += [token[0] for token in TOKEN.finditer(value)]
        inner = [in_url or in_list for in_url, in_list in INNER_PASSWORD.findall(value)]
        found += [*inner, *map(unquote, inner)]
    return found


class Secrets:
    def __init__(self, values: Iterable[str], in_project: Callable[[bytes], bool] = lambda _: False) -> None:
        """`in_project` says whether the project's own files hold a value."""
        distinct = {os.fsencode(value) for value in values if len(value) >= SHORTEST_SECRET}
        self._values = sorted(distinct, key=len, reverse=True)
        self._in_project = cache(in_project)

    def blank(self, text: str) -> str:
        """A message or an answer. Whatever has the shape of a token goes too, since it may have come from a file."""
        known = self._in_log(text.encode(errors="replace")).decode(errors="replace")
        return URL_LOGIN.sub(f"{REDACTED.decode()}@", TOKEN.sub(REDACTED.decode(), known))

    def copy(self, source: Path, target: Path, *, is_code: bool = False) -> None:
        with source.open("rb") as reader, target.open("wb") as writer:
            self.pipe(reader, writer, is_code=is_code)

    def pipe(self, reader: IO[bytes], writer: IO[bytes], *, is_code: bool = False) -> None:
        """Copy any amount with the secrets blanked. In code, which must still run, only unmistakable ones go."""
        overlap, held = max(map(len, self._values), default=1) - 1, b""
        while chunk := reader.read(CHUNK_BYTES):
            text = (self._in_code if is_code else self._in_log)(held + chunk)
            cut = max(0, len(text) - overlap)  # the rest may be the start of a secret
            writer.write(text[:cut])
            held = text[cut:]
        writer.write(held)

    def _in_log(self, text: bytes) -> bytes:
        for value in self._values:
            if not WORD.fullmatch(value):
                text = text.replace(value, REDACTED)
            elif value in text and not self._in_project(value):
                text = re.sub(rb"(?:(?<!\w)|(?<=\\[nt]))%s(?!\w)" % re.escape(value), REDACTED, text)
        return text

    def _in_code(self, text: bytes) -> bytes:
        for value in self._values:
            if value in text and not WORD.fullmatch(value) and not self._in_project(value):
                text = text.replace(value, REDACTED)
        return text
