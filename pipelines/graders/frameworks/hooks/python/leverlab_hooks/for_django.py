"""Django's runner is unittest's, under its own name and with work of its own before the suite."""

from typing import Any

from .for_unittest import just_call, wrap


def patch(module: Any) -> None:
    wrap(module.DiscoverRunner, "run_tests", just_call, "django")
