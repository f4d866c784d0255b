"""Writes a running call's arguments as Python source, for the `arguments` of a case.

An object of the project is written as the call that made it. Its state would be that of one version of the code.
"""

from __future__ import annotations

import inspect
import re
import sys
from types import BuiltinFunctionType, FrameType, FunctionType
from typing import Any

MOST_CHARACTERS, MOST_ITEMS = 600, 200
BY_REPR = ("datetime", "decimal", "fractions", "pathlib", "uuid")
BRACKETS: dict[Any, str] = {list: "[]", tuple: "()", set: "{}"}
# Stands for a class or function, until it is known in which module the source will be read.
REFERENCE = re.compile("\0([\\w.]+):([\\w.]+)\0")


class Speller:
    """Raises `ValueError` for what it cannot write. It never consumes or alters a value."""

    def __init__(self, made: dict[int, tuple[Any, str]]) -> None:
        self.made, self.parts = made, 0

    def note_making(self, frame: FrameType) -> None:
        made = frame.f_locals[frame.f_code.co_varnames[0]]
        function = inspect.unwrap(type(made).__init__)
        if function.__code__ is frame.f_code:  # else a subclass has called it
            self.made[id(made)] = made, f"{reference(type(made))}({', '.join(self.arguments(frame, function)[1:])})"

    def call(self, frame: FrameType, name: str) -> str:
        owner, _, own_name = name.rpartition(".")
        found = vars(frame.f_globals[owner])[own_name] if owner else frame.f_globals[name]
        function = inspect.unwrap(getattr(found, "__func__", found))
        if function.__code__ is not frame.f_code:
            raise ValueError(name)
        text = ", ".join(self.arguments(frame, function)[isinstance(found, classmethod) :])
        if len(text) > MOST_CHARACTERS:
            raise ValueError(name)
        return REFERENCE.sub(lambda match: as_named_in(frame.f_globals, match[1], match[2]), text)

    def arguments(self, frame: FrameType, function: Any) -> list[str]:
        """Without the defaults, which may be what the change is about."""
        given: list[str] = []
        values, by_position = frame.f_locals, True
        parameters = inspect.signature(function).parameters.values()
        has_more = any(one.kind == one.VAR_POSITIONAL and values[one.name] for one in parameters)
        for index, one in enumerate(parameters):
            value = values[one.name]
            if one.kind == one.VAR_POSITIONAL:
                given += map(self.value, value)
            elif one.kind == one.VAR_KEYWORD:
                given += [f"{key}={self.value(item)}" for key, item in value.items()]
            elif index == 0 and function.__name__ == "__init__":
                given.append("")
            elif one.kind != one.KEYWORD_ONLY and (has_more or (by_position and one.default is one.empty)):
                given.append(self.value(value))
            elif value is one.default:
                by_position = False
            else:
                given.append(
                    self.value(value) if one.kind == one.POSITIONAL_ONLY else f"{one.name}={self.value(value)}"
                )
        return given

    def value(self, value: Any) -> str:
        kind = type(value)
        self.parts += 1
        if self.parts > MOST_ITEMS:
            raise ValueError(kind)
        if kind is float and repr(value)[-1] in "fn":
            return f"float('{value}')"
        if kind in (str, bytes, int, float, complex, bool, type(None), range, slice):
            return repr(value)
        if kind is dict:
            return f"{{{', '.join(f'{self.value(key)}: {self.value(item)}' for key, item in value.items())}}}"
        if kind in BRACKETS and (value or kind is not set):
            items = (sorted if kind is set else list)(map(self.value, value))
            return (
                f"{BRACKETS[kind][0]}{', '.join(items)}{',' * (kind is tuple and len(items) == 1)}{BRACKETS[kind][1]}"
            )
        if issubclass(kind, type) or kind in (FunctionType, BuiltinFunctionType):
            return reference(value)
        if id(value) in self.made:
            return self.made[id(value)][1]
        if kind.__module__ in BY_REPR:
            text = repr(value) if kind.__module__ == "datetime" else f"{kind.__module__}.{value!r}"
            return re.sub(rf"(?<![\w'\"./]){kind.__module__}\.(\w+)", f"\0{kind.__module__}:\\1\0", text)
        if any(base.__module__ == "enum" for base in kind.__mro__):
            return f"{reference(kind)}.{value.name}"
        if kind.__module__ in ("builtins", "collections", "itertools"):
            maker, arguments, *state = value.__reduce__()
            if not any(state):  # an iterator that has not begun, say
                return f"{reference(maker)}({', '.join(map(self.value, arguments))})"
        raise ValueError(kind)


def reference(named: Any) -> str:
    module, name = named.__module__, named.__qualname__
    if getattr(sys.modules.get(module), name, None) is not named:
        raise ValueError(name)
    return f"\0{module}:{name}\0"


def as_named_in(names: dict[str, Any], module: str, name: str) -> str:
    package = module.partition(".")[0]
    if module == names["__name__"] or (module == "builtins" and name not in names):
        return name
    if re.search(r"(^|\.)(tests?|conftest|test_\w+|\w+_test|__main__)(\.|$)", module):  # no trial imports the tests
        raise ValueError(module)
    is_hidden = names.get(package, sys.modules[package]) is not sys.modules[package]
    return f"__import__({package!r}){module[len(package) :]}.{name}" if is_hidden else f"{module}.{name}"
