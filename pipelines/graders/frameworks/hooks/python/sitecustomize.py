"""Python imports this at start-up. It installs the hooks, then gives way to the module that it hides."""

import importlib
import sys

if sys.version_info >= (3, 8):  # noqa: UP036 - a build step may start any Python, even 2.7
    importlib.import_module("leverlab_hooks").install()
sys.path[:] = [entry for entry in sys.path if not __file__.startswith(entry + "/sitecustomize.py")]

this = sys.modules.pop(__name__)
try:
    importlib.import_module(__name__)
except ImportError as error:
    if getattr(error, "name", __name__) != __name__:
        raise
finally:
    sys.modules.setdefault(__name__, this)
