"""For `propose`: which tests run the changed code, and with what arguments. It watches, and changes no call."""

from __future__ import annotations

import dis
import inspect
import json
import os
import runpy
import sys
import threading
import time
from contextlib import suppress
from types import CodeType, FrameType
from typing import Any

from .journal import Journal
from .spelling import Speller

REQUEST = os.environ.get("LEVERLAB_CALLS")
MOST_TRIES, MOST_CHARACTERS, MOST_ITEMS = 60, 2000, 500  # for each test; of an answer
RUNS_FILE, RUNS_FUNCTION, RUNS_LINE = 1, 2, 3
clock = time.perf_counter  # tests may stop the one in `time`


class Request:
    def __init__(self, file: str) -> None:
        with open(file, encoding="utf-8") as stream:
            given = json.load(stream)
        self.folder, self.root = os.path.dirname(file), given["root"]
        self.files: dict[str, Any] = given["files"]  # by path: the changed lines, and the functions' first lines
        self.plain = runpy.run_path(given["caller"])["plain"]
        self.paths: dict[str, str] = {}

    def path_of(self, code: CodeType) -> str:
        """In the project; empty for any other code."""
        if code.co_filename not in self.paths:
            path = os.path.realpath(code.co_filename)
            is_own = path.startswith(f"{self.root}/") and "-packages/" not in path
            self.paths[code.co_filename] = path[len(self.root) + 1 :] if is_own else ""
        return self.paths[code.co_filename]


class Watch:
    """Of one test."""

    request: Request | None = None
    current: Watch | None = None

    def __init__(self, request: Request, path: str, name: str) -> None:
        self.asked, self.test = request, f"{os.path.relpath(os.path.realpath(path), request.root)}::{name}"
        self.reach, self.tries, self.makings, self.started = 0, 0, 0, clock()
        self.calls: list[Call] = []
        self.open: list[Call] = []
        self.made: dict[int, tuple[Any, str]] = {}  # objects, with the source of the calls that made them
        self.earlier = sys.gettrace()

    def enter(self, frame: FrameType, event: str, _: Any) -> Any:
        if frame.f_trace:  # a generator goes on
            return frame.f_trace
        try:
            return self.tracer_for(frame)
        except Exception:
            return None

    def tracer_for(self, frame: FrameType) -> Any:
        code = frame.f_code
        if not (path := self.asked.path_of(code)):
            return None
        if code.co_name == "__init__" and self.makings < MOST_ITEMS:
            self.makings += 1
            with suppress(Exception):
                Speller(self.made).note_making(frame)
        if not (watched := self.asked.files.get(path)) or not code.co_flags & inspect.CO_OPTIMIZED:
            return None
        name = watched["functions"].get(f"{code.co_firstlineno} {code.co_name}")
        self.reach = max(self.reach, RUNS_FUNCTION if name else RUNS_FILE)
        call = Call(self, path, watched["lines"])
        if name and self.tries < MOST_TRIES and not any(one.name == name for one in self.open):
            self.tries += 1
            call.start(frame, name)
        elif self.reach == RUNS_LINE and not self.open:
            return None
        return call.trace

    def write(self) -> None:
        calls = [call.record() for call in self.calls]
        line = {"test": self.test, "reach": self.reach, "seconds": clock() - self.started, "calls": calls}
        line["has_all_calls"] = self.tries < MOST_TRIES
        open_file, write, close, encode = Journal.calls
        descriptor = open_file(f"{self.asked.folder}/calls", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
        write(descriptor, f"{encode(line)}\n".encode(errors="replace"))
        close(descriptor)


class Call:
    def __init__(self, watch: Watch, path: str, lines: list[int]) -> None:
        self.watch, self.path, self.lines = watch, path, lines
        self.name = ""
        self.arguments: str | None = None
        self.answer: str | None = None  # as JSON
        self.lazy: Any = None
        self.items: list[str | None] = []
        self.runs_change = False

    def start(self, frame: FrameType, name: str) -> None:
        self.name = name
        self.watch.calls.append(self)
        self.watch.open.append(self)
        with suppress(Exception):
            self.arguments = Speller(self.watch.made).call(frame, name)

    def trace(self, frame: FrameType, event: str, value: Any) -> Any:
        watch = self.watch
        if event == "line" and frame.f_lineno in self.lines:
            watch.reach = RUNS_LINE
            for call in (self, *watch.open):
                call.runs_change = True
            frame.f_trace_lines = False
        elif event == "return" and self.name:
            if self in watch.open:
                watch.open.remove(self)
            self.leave(frame, value)
        return self.trace

    def leave(self, frame: FrameType, value: Any) -> None:
        """An exception leaves no answer, nor does a generator that is not run to its end."""
        has_returned = dis.opname[frame.f_code.co_code[frame.f_lasti]].startswith("RETURN_")
        if not frame.f_code.co_flags & inspect.CO_GENERATOR:
            if has_returned and hasattr(type(value), "__next__"):
                self.lazy = value
            elif has_returned:
                self.answer = self.spelt(value)
        elif len(self.items) <= MOST_ITEMS:
            if not has_returned:
                self.items.append(self.spelt(value))
            elif None not in self.items:
                self.answer = f"[{', '.join(map(str, self.items))}]"

    def spelt(self, value: Any) -> str | None:
        """None unless the text is all of the value, and making it runs none of the project's code."""

        def plain(part: Any) -> Any:
            if type(part).__module__ not in ("builtins", "datetime", "decimal", "fractions", "pathlib", "uuid"):
                raise TypeError
            return self.watch.asked.plain(part)

        with suppress(Exception):
            text = json.JSONEncoder(default=plain, allow_nan=False).encode(value)
            return text if len(text) <= MOST_CHARACTERS and " at 0x" not in text else None
        return None

    def record(self) -> dict[str, Any]:
        is_drained = False
        with suppress(Exception):
            is_drained = self.lazy is not None and next(self.lazy, self) is self
        facts = {"arguments": self.arguments, "answer": self.answer, "is_drained": is_drained}
        return {"path": self.path, "function": self.name, "runs_change": self.runs_change, **facts}


def begin(path: str, name: str) -> None:
    Watch.request = Watch.request or Request(str(REQUEST))
    watch = Watch.current = Watch(Watch.request, path, name)
    threading.settrace(watch.enter)
    sys.settrace(watch.enter)


def end() -> None:
    if watch := Watch.current:
        sys.settrace(watch.earlier)
        threading.settrace(watch.earlier)
        Watch.current = None
        watch.write()
