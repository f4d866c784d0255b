"""File operations that must survive a crash, or whatever an agent left behind."""

import contextlib
import hashlib
import json
import os
import re
import shutil
import stat
import tarfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, TypeVar

import msgspec

from pipelines.errors import InputError

Record = TypeVar("Record")

FULL_DISK_BYTES = 1 << 20


def encode(record: object, indent: int | None = None) -> bytes:
    """JSON in ASCII, so that a torn write is still text. Bytes of a file name that are not UTF-8 become "?"."""
    text = json.dumps(msgspec.to_builtins(record), ensure_ascii=False).encode(errors="replace")
    return json.dumps(json.loads(text, parse_constant=lambda _: None), indent=indent).encode() + b"\n"


def decode(file: Path, kind: type[Record], migrate: Callable[[Any], Any] = lambda same: same) -> Record:
    try:
        return msgspec.convert(migrate(msgspec.json.decode(file.read_bytes())), kind)
    except (OSError, msgspec.DecodeError, LookupError, TypeError) as error:
        raise InputError(f"{file} cannot be read: {error}. Restore it from a backup, or start afresh.") from None


def write_atomically(file: Path, content: bytes) -> None:
    partial = file.with_name(f".{file.name}.{os.getpid()}")
    try:
        with partial.open("wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)


def is_full(folder: Path) -> bool:
    return shutil.disk_usage(folder).free < FULL_DISK_BYTES


def remove(path: Path) -> None:
    """Remove a file, link or tree, read-only parts too. Links are never followed."""
    try:
        mode = path.lstat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return
    if not stat.S_ISDIR(mode):
        path.unlink()
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        path.chmod(0o700)
        for child in list(path.iterdir()):
            remove(child)
        path.rmdir()


def empty_folder(path: Path) -> Path:
    remove(path)
    path.mkdir(parents=True)
    return path


def files_under(folder: Path) -> Iterator[Path]:
    """Files and links, in a fixed order."""
    return (path for path in sorted(folder.rglob("*")) if path.is_symlink() or not path.is_dir())


def content_hash(path: Path) -> str:
    """Of a file, or of a folder's file names and contents."""
    digest = hashlib.sha256()
    for file in files_under(path) if path.is_dir() else [path]:
        if file != path:
            digest.update(os.fsencode(file.relative_to(path)) + b"\0")
        with contextlib.suppress(FileNotFoundError, IsADirectoryError), file.open("rb") as stream:
            hashlib.file_digest(stream, lambda: digest)
    return digest.hexdigest()


def pack(folder: Path, archive: IO[bytes]) -> None:
    with tarfile.open(fileobj=archive, mode="w:gz", compresslevel=1) as tar:
        tar.add(folder, arcname=".")


def open_archive(archive: IO[bytes]) -> tarfile.TarFile:
    """One that leverlab wrote. Its links stay as they are, wherever they lead."""
    tar = tarfile.open(fileobj=archive)  # noqa: SIM115
    tar.extraction_filter = getattr(tarfile, "tar_filter", None)  # Debian 12's Python 3.11 has no filters
    return tar


def unpack(archive: IO[bytes], folder: Path) -> None:
    with open_archive(archive) as tar:
        tar.extractall(folder)


def slug(name: str) -> str:
    """A safe file name; different names get different ones, on case-blind file systems too."""
    safe = re.sub(r"[^a-z0-9_]+", "-", name.lower()).strip("-")[:48]
    return safe if safe == name else f"{safe}-{hashlib.sha256(os.fsencode(name)).hexdigest()[:6]}".lstrip("-")
