"""Calls one function, in the project's own Python (3.9 or later), and writes its answer as JSON.

It runs as a script in a new process for each trial, so no cache or random state carries over.
"""

from __future__ import annotations

import builtins
import contextlib
import functools
import importlib
import importlib.util
import itertools
import json
import os
import sys
import traceback
import types
from pathlib import Path
from time import monotonic
from typing import Any

IS_COROUTINE = 0x80
MOST_ITEMS = 4_000_000  # as JSON they pass the limit on an answer's size, before an endless one fills the memory


def load(file: Path, project: Path) -> Any:
    root, parts = file.parent, [] if file.stem == "__init__" else [file.stem]
    while (root / "__init__.py").exists():
        root, parts = root.parent, [root.name, *parts]
    sys.path[:0] = map(str, dict.fromkeys([root, Path.cwd(), Path.cwd() / "src", project, project / "src"]))
    if root != file.parent:
        found: Any = importlib.import_module(".".join(parts))
    else:  # by its path, since a lone file may share its name with a module that is loaded already
        spec = importlib.util.spec_from_file_location(file.stem, file)
        assert spec and spec.loader
        found = importlib.util.module_from_spec(spec)
        sys.modules.setdefault(file.stem, found)
        spec.loader.exec_module(found)
    return found


def function_in(module: Any, name: str) -> Any:
    found = functools.reduce(getattr, name.split("."), module)
    if not callable(found):
        raise TypeError(f"{name} is not a function")
    return found


class Names(dict[str, Any]):
    """A name that the function's module lacks is that of another module."""

    def __missing__(self, name: str) -> Any:
        if hasattr(builtins, name) or not importlib.util.find_spec(name):
            raise KeyError(name)
        return importlib.import_module(name)


def maker_of(given: str | list[Any], module: Any) -> Any:
    """A function that makes new `args` and `kwargs` each time, from Python source or from JSON."""
    if not isinstance(given, str):
        return functools.partial(json.loads, json.dumps(given))
    code = compile(f"(lambda *args, **kwargs: (args, kwargs))({given}\n)", "<arguments>", "eval")
    return functools.partial(eval, code, Names(vars(module)))


def plain(value: Any) -> Any:
    """What JSON makes of a value that it has no form for."""
    if isinstance(value, (set, frozenset)):
        return sorted(value, key=lambda item: (0, item, "") if isinstance(item, (int, float)) else (1, 0, str(item)))
    if isinstance(value, (bytes, bytearray)):
        return value.decode(errors="replace")
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "__dataclass_fields__"):
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    return str(value)


def note_refused_write(event: str, details: tuple[Any, ...]) -> None:
    """The function may swallow the error, and then fail with no sign of why."""
    if event == "open" and isinstance(details[0], (str, os.PathLike)) and details[2] & (os.O_WRONLY | os.O_RDWR):
        with contextlib.suppress(OSError, ValueError, TypeError):
            path = Path(os.path.realpath(details[0]))
            if os.statvfs(path if path.exists() else path.parent).f_flag & os.ST_RDONLY:
                os.write(2, os.fsencode(f"Read-only file system: '{path}'\n"))


def call(request: dict[str, Any], span: list[float]) -> dict[str, Any]:
    """`span` gets the times at which the call starts and ends, however it ends."""
    if request["notes_writes"]:
        sys.addaudithook(note_refused_write)
    module = load(Path(request["file"]).resolve(), Path(request["project"]))
    function = function_in(module, request["function"])
    if request["given"] is None:  # only to see that it loads
        return {}
    fresh = maker_of(request["given"], module)
    if request["repeat_seconds"]:
        timer = importlib.import_module("runpy").run_path(str(Path(__file__).with_name("time_function.py")))
        other = request["warm_up"] and maker_of(request["warm_up"][0], module)
        spell = functools.partial(json.dumps, default=plain)
        answer, seconds = timer["timed"](function, module, fresh, other, spell, request)
        return {"answer": answer, "seconds": seconds}
    args, kwargs = fresh()
    if getattr(getattr(function, "__code__", None), "co_flags", 0) & IS_COROUTINE:
        importlib.import_module("asyncio")  # before the clock starts
    span.append(monotonic())
    try:
        answer = function(*args, **kwargs)
        if isinstance(answer, types.CoroutineType):
            answer = importlib.import_module("asyncio").run(answer)
        return {"answer": list(itertools.islice(answer, MOST_ITEMS)) if hasattr(answer, "__next__") else answer}
    finally:
        span.append(monotonic())


def main() -> None:
    request_file, reply_file = map(Path, sys.argv[1:])
    span: list[float] = []
    try:
        reply = json.dumps(call(json.loads(request_file.read_bytes()), span) | {"span": span}, default=plain)
    except BaseException as error:
        traceback.print_exc()
        reply = json.dumps({"error": f"{type(error).__name__}: {error}", "span": span})
    reply_file.write_text(reply)


if __name__ == "__main__":
    # This folder's modules are not the project's.
    sys.path[:] = [entry for entry in sys.path if entry != str(Path(__file__).resolve().parent)]
    main()
    with contextlib.suppress(Exception):
        sys.stdout.flush()
        sys.stderr.flush()
    os._exit(0)  # without waiting for threads that the function left running
