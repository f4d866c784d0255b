"""Copies of the user's settings for git and package managers, without the tokens."""

import os
import re
import subprocess
import tomllib
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import tomlkit

from pipelines.sandboxes import places
from pipelines.sandboxes.lookups import changed, is_readable, listing
from pipelines.system.redaction import TOKEN, URL_LOGIN, is_secret

SECRET_WORD = r"token|passw|passphrase|secret|credential|auth(?!or\b)|(?<![a-z])key\b|(?:api|access|private)[_-]?key"
SECRET_KEY = re.compile(SECRET_WORD, re.I)
SECRET_LITERAL = re.compile(rf"""((?:{SECRET_WORD})\w*["']?[\s=(,:]*(?:value[\s=]*)?)(["'])[^"'\n]*\2""", re.I)
TOKEN_IN_URL = re.compile(rf"/t/[\w-]{{16,}}(?=/)|[?&][\w-]*(?:{SECRET_WORD})[\w-]*=[^&\s\"'<]*", re.I)
# Any other of Gradle's properties is the user's own, and its name need not say that it is a secret.
GRADLE_PROPERTY = re.compile(r"\s*((org\.gradle|systemProp|kotlin|android)\.|[\w.-]+\s*=\s*https?\\?://)")
GIT_KEY = re.compile(
    r"user\.(name|email)|init\.defaultbranch|safe\.directory|core\.(autocrlf|eol)|url\..*\.insteadof|filter\.lfs\..*"
    r"|http\.(.*\.)?(proxy|sslcainfo|sslcapath|sslverify)|protocol\..*allow"
)
CERTIFICATE = re.compile(rb"/[\w./@+-]+\.(?:pem|crt|cer)\b")


def public_settings(env: Mapping[str, str]) -> dict[Path, bytes]:
    found = places.existing(places.SETTINGS, env)
    found += [Path(entry.path) for folder in found if folder.name == "init.d" for entry in listing(folder)]
    copies = {file: without_tokens(file, changed(file)) for file in found if is_readable(file)}
    git = filter(is_readable, places.existing(places.GIT_SETTINGS, env))
    return copies | {file: git_identity(file, changed(file), places.home(env)) for file in git}


def installed_settings(installations: Iterable[Path]) -> dict[Path, bytes]:
    """Those that are kept inside an installation, which is in view as a whole."""
    files = filter(is_readable, (f"{folder}/{name}" for folder in installations for name in places.INSTALLED_SETTINGS))
    return {Path(file): without_tokens(Path(file), changed(file)) for file in files}


def certificates(settings: Mapping[Path, bytes]) -> list[Path]:
    """Those that a mirror needs. A file that also holds a private key is left out."""
    named = [Path(os.fsdecode(name)) for text in settings.values() for name in CERTIFICATE.findall(text)]
    return [file for file in named if is_readable(file) and b"PRIVATE KEY" not in file.read_bytes()]


@lru_cache(maxsize=256)
def without_tokens(file: Path, _changed: int) -> bytes:
    """Empty where the file cannot be parsed, as its tokens could not be told from the rest."""
    text = file.read_text(errors="replace")
    try:
        if file.suffix == ".xml":
            text = public_xml(text)
        elif file.suffix == ".toml" or file.name == "config":
            text = tomlkit.dumps(public_table(tomllib.loads(text)))
        elif file.suffix in (".gradle", ".kts"):
            text = SECRET_LITERAL.sub(r"\1\2\2", text)
        else:
            text = "".join(line for line in text.splitlines(keepends=True) if is_public_line(line, file))
    except (ElementTree.ParseError, tomllib.TOMLDecodeError):
        return b""
    return without_logins(text).encode()


def without_logins(text: str) -> str:
    return TOKEN.sub("", TOKEN_IN_URL.sub("", URL_LOGIN.sub("", text)))


def is_public_line(line: str, file: Path) -> bool:
    if line.lstrip().startswith(("#", ";")) or (file.suffix == ".properties" and not GRADLE_PROPERTY.match(line)):
        return False
    return not SECRET_KEY.search(re.sub(r"\w+\\?://\S+", "", line))


def public_table(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: public_table(value[key]) for key in value if not (SECRET_KEY.search(key) or is_secret(key))}
    return [public_table(inner) for inner in value] if isinstance(value, list) else value


def public_xml(text: str) -> str:
    root = ElementTree.fromstring(text)
    for element in root.iter():
        element.tag, element.attrib = element.tag.rpartition("}")[2], {}
    for element in list(root.iter()):
        own = element.tag == "properties"  # named by the user, as Gradle's are
        element[:] = [
            child
            for child in element
            if not (child.tag == "servers" or SECRET_KEY.search(child.tag) or (own and "://" not in (child.text or "")))
        ]
    return ElementTree.tostring(root, encoding="unicode")


@lru_cache(maxsize=64)
def git_identity(file: Path, _changed: int, home: Path) -> bytes:
    """Helpers, hooks and signing are left out: they need programs and keys that are hidden."""
    argv = ["git", "config", "--file", str(file), "--includes", "--list", "-z"]
    env = {"HOME": str(home), "PATH": os.environ.get("PATH", os.defpath)}
    listed = subprocess.run(argv, env=env, cwd="/", capture_output=True, text=True, errors="replace").stdout
    lines = []
    for key, _, value in (entry.partition("\n") for entry in listed.split("\0")):
        if GIT_KEY.fullmatch(key):
            section, *inner, name = key.split(".")
            header = f"{section} {quoted('.'.join(inner))}" if inner else section
            lines.append(f"[{header}]\n\t{name} = {quoted(value)}\n")
    return without_logins("".join(lines)).encode()


def quoted(text: str) -> str:
    return '"{}"'.format(text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n"))
