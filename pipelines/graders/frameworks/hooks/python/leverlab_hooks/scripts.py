"""Scripts that import the code under test before they reach their runner, and so may exit without one."""

from __future__ import annotations

import os

RUNNER_CALLS = {b"unittest.main(": "unittest", b"pytest.main(": "pytest"}
unloaded: list[str] = []


def announce(argv: list[str]) -> None:
    name = os.path.basename(argv[0])
    if name in ("manage.py", "django-admin") and argv[1:2] == ["test"]:
        from .journal import Journal

        Journal(os.environ["LEVERLAB_RECORDS"], "django")
    elif "test" in name and name.endswith(".py") and os.path.isfile(argv[0]):
        with open(argv[0], "rb") as script:
            source = script.read()
        framework = next((framework for call, framework in RUNNER_CALLS.items() if call in source), None)
        if framework:
            from .journal import Journal

            unloaded.append(os.path.abspath(argv[0]))
            Journal(os.environ["LEVERLAB_RECORDS"], framework).file(unloaded[0], loaded=False)
