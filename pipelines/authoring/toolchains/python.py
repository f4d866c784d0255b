"""Python: a virtual environment in each workspace, with the project installed in editable mode."""

import re
import shlex
import shutil
import tomllib
from collections.abc import Iterable
from typing import Any

from pipelines.authoring.snapshots import TEST_MATERIAL, Snapshot
from pipelines.authoring.toolchains.base import Toolchain, on_files
from pipelines.errors import InputError

PYTHON = ".venv/bin/python"
TEST_FILES = ("test_*.py", "*_test.py", "tests.py", "test.py")
TEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$")
TEST_NAMES, DEV_NAMES = ("test", "tests", "testing"), ("dev", "develop", "development")
REQUIREMENTS = ("requirements-{}.txt", "requirements_{}.txt", "{}-requirements.txt", "{}_requirements.txt")
REQUIREMENTS_IN_FOLDERS = ("requirements/{}.txt", "{}/requirements.txt")


def for_tests(names: Iterable[str]) -> list[str]:
    """The extras or groups that are meant for tests; failing that, those for development."""
    known = list(names)
    return [name for name in known if name.lower() in TEST_NAMES] or [
        name for name in known if name.lower() in DEV_NAMES
    ]


def read_pyproject(files: Snapshot) -> dict[str, Any]:
    try:
        return tomllib.loads(files.text("pyproject.toml"))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"pyproject.toml is not valid TOML: {error}. Mend it, and commit.") from None


def extras(files: Snapshot, pyproject: dict[str, Any]) -> list[str]:
    in_script = re.findall(r"""(\w+)["']?\s*[:=]""", files.text("setup.py").partition("extras_require")[2])
    section = files.text("setup.cfg").partition("[options.extras_require]")[2].partition("\n[")[0]
    declared = pyproject.get("project", {}).get("optional-dependencies", {})
    return for_tests(dict.fromkeys([*declared, *in_script, *re.findall(r"^(\w+)\s*=", section, re.M)]))


def requirement_files(files: Snapshot) -> list[str]:
    forms = (*REQUIREMENTS, *REQUIREMENTS_IN_FOLDERS)
    tests, dev = (
        files.present(*(form.format(name) for form in forms for name in names)) for names in (TEST_NAMES, DEV_NAMES)
    )
    return [*files.present("requirements.txt"), *(tests or dev)]


def poetry_tools(pyproject: dict[str, Any]) -> list[str]:
    poetry = pyproject.get("tool", {}).get("poetry", {})
    groups = {name: group.get("dependencies", {}) for name, group in poetry.get("group", {}).items()}
    groups.setdefault("dev", poetry.get("dev-dependencies", {}))
    return [package for name in for_tests(groups) for package in groups[name]]


def setup(files: Snapshot, pyproject: dict[str, Any], tools: list[str]) -> str | None:
    wanted, groups = extras(files, pyproject), for_tests(pyproject.get("dependency-groups", {}))
    group_options = [word for group in groups for word in ("--group", group)]
    has_uv = shutil.which("uv") is not None
    if has_uv and "uv.lock" in files.paths:
        options = [*(word for extra in wanted for word in ("--extra", extra)), *group_options]
        sync = shlex.join(["uv", "sync", "-q", "--frozen", *options])
        return f"{sync} && uv pip install -q -p .venv {shlex.join(tools)}" if tools else sync
    is_package = {"project", "build-system"} & pyproject.keys() or "setup.py" in files.paths
    packages = ["-e", f".[{','.join(wanted)}]" if wanted else "."] if is_package else []
    packages += [*group_options, *(word for file in requirement_files(files) for word in ("-r", file))]
    packages += dict.fromkeys([*poetry_tools(pyproject), *tools])
    if not packages:
        return None
    if has_uv:
        return f"uv venv -q .venv && uv pip install -q -p .venv {shlex.join(packages)}"
    newer_pip = " && .venv/bin/pip install -q -U pip" if groups else ""  # --group came with pip 25.1
    return f"python3 -m venv .venv{newer_pip} && .venv/bin/pip install -q {shlex.join(packages)}"


def linter(files: Snapshot, pyproject: dict[str, Any]) -> tuple[str, str] | None:
    if "ruff" in pyproject.get("tool", {}) or files.present("ruff.toml", ".ruff.toml"):
        return "ruff", ".venv/bin/ruff check --no-fix"
    if "[flake8]" in "".join(map(files.text, (".flake8", "setup.cfg", "tox.ini"))):
        return "flake8", ".venv/bin/flake8 --extend-exclude .venv"
    return None


def python(files: Snapshot) -> Toolchain | None:
    return bare_python(files) if files.present("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt") else None


def bare_python(files: Snapshot) -> Toolchain | None:
    if not any(path.endswith(".py") for path in files.paths) and "pyproject.toml" not in files.paths:
        return None
    pyproject, tests = read_pyproject(files), list(filter(TEST_FILE.search, files.paths))
    lint = linter(files, pyproject)
    has_tests = tests or any(path.endswith(".py") for path in TEST_MATERIAL.match_files(files.paths))
    configured = files.mentioning("pytest", "*.py", "*.toml", "*.ini", "*.cfg", "*requirements*", "Makefile", "*.yml")
    is_django = "manage.py" in files.paths and not configured
    start = None if configured else unittest_start(files, tests)
    with_pytest = bool(configured or has_tests) and not is_django and start is None
    command = setup(files, pyproject, [*(["pytest"] if with_pytest else []), *(lint[:1] if lint else [])])
    interpreter, lint_command = PYTHON if command else "python3", lint[1] if lint else None
    if not (has_tests or configured):
        return Toolchain("Python", command, lint=lint_command)
    if is_django:
        return Toolchain("Python", command, f"{interpreter} manage.py test", lint_command)
    runner = f"{interpreter} -m pytest -q" if with_pytest else f"{interpreter} -m unittest"
    return Toolchain("Python", command, runner + (start or ""), lint_command, narrowed=on_files(runner, *TEST_FILES))


def unittest_start(files: Snapshot, tests: list[str]) -> str | None:
    """The arguments with which unittest finds every test; None if it would pass over some."""
    folders = {path.rpartition("/")[0] for path in tests}
    if not tests or len(folders) > 1 or any(path.endswith("_test.py") for path in tests):
        return None
    if any("TestCase" not in text or "\ndef test_" in text for text in map(files.text, tests)):
        return None
    folder = folders.pop()
    importable = not folder or ("/" not in folder and f"{folder}/__init__.py" in files.paths)
    return "" if importable else f" discover -s {shlex.quote(folder)}"
