"""Hooks for the project's own Python, 3.8 or later. Each loads only once its framework is imported."""

from __future__ import annotations

import importlib
import os
import sys

TYPE_CHECKING = False  # importing `typing` would slow every process that the command starts
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

HOOKS = {
    "_pytest.config": ".for_pytest",
    "unittest": ".for_unittest",
    "django.test.runner": ".for_django",
    "doctest": ".for_doctest",
}
# `python -m` executes a module without importing it, so no hook would see it.
DOCTEST_MAIN = "import doctest, sys; sys.exit(doctest._test())"


class PatchAfterImport:
    def find_spec(self, name: str, path: Any = None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in HOOKS:
            return None
        later = [finder for finder in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(finder, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        if spec is None or spec.loader is None:
            return spec
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_patch(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == name:
                importlib.import_module(HOOKS[name], __name__).patch(module)

        loader.exec_module = execute_and_patch
        if name == "doctest":
            read = loader.get_code
            loader.get_code = lambda name: (
                compile(DOCTEST_MAIN, "<doctest>", "exec") if is_run_as_main() else read(name)
            )
        return spec


def is_run_as_main() -> bool:
    return sys._getframe(2).f_globals.get("__name__") == "runpy"


def install() -> None:
    sys.meta_path.insert(0, PatchAfterImport())
    if os.environ.get("LEVERLAB_RECORDS"):
        importlib.import_module(".scripts", __name__).announce(sys.argv)
