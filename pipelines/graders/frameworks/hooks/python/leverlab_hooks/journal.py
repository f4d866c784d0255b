"""Appends to the journal as things happen, so that it holds whatever ends the process."""

from __future__ import annotations

import json
import os

from . import scripts

VARIABLE = "LEVERLAB_RECORDS"
PROCESS = os.urandom(8).hex()


class Journal:
    """One run of one framework."""

    # Tests replace these in their modules, with mocks or with a fake file system.
    calls = (os.open, os.write, os.close, json.JSONEncoder(ensure_ascii=False).encode)
    runs = 0

    def __init__(self, folder: str, framework: str) -> None:
        Journal.runs += 1
        self.folder, self.run = folder, f"{PROCESS} {Journal.runs}"
        self.write(type="started", framework=framework)

    @classmethod
    def claim(cls, framework: str) -> Journal | None:
        """None inside another run, whether that is in this process or in one that started it."""
        folder = os.environ.pop(VARIABLE, None)
        if not folder:
            return None
        journal = cls(folder, framework)
        if "PATH" in os.environ:
            # The programs that tests start meet no shim.
            os.environ["PATH"] = ":".join(e for e in os.environ["PATH"].split(":") if not e.startswith(f"{folder}/"))
        while scripts.unloaded:
            journal.file(scripts.unloaded.pop(), loaded=True)
        return journal

    def release(self) -> None:
        os.environ[VARIABLE] = self.folder

    def test(self, key: str, path: str, name: str, outcome: str, excused: bool = False) -> None:
        self.write(type="test", key=f"{self.run} {key}", path=path, name=name, outcome=outcome, excused=excused)

    def file(self, path: str, loaded: bool, step: str = "") -> None:
        """A file is unloaded if any one step fails, such as the search for its doctests."""
        self.write(type="file", key=f"{PROCESS} {step} {path}", path=path, loaded=loaded)

    def write(self, **event: object) -> None:
        open_file, write, close, encode = self.calls
        try:
            descriptor = open_file(f"{self.folder}/journal", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
        except OSError:
            return  # the result goes missing, which is no pass, and the tests go on
        try:
            write(descriptor, f"{encode(event)}\n".encode(errors="replace"))
        finally:
            close(descriptor)
