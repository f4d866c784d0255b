"""The user's PYTHONPATH and NO_PROXY hold for the project's commands, and do not disturb leverlab."""

import os
import shutil
import subprocess
import sys
import tomllib
from urllib.request import proxy_bypass_environment

import pytest

from pipelines.server.connection import Address, bypass_proxy
from pipelines.system.environment import leverlab_environment, user_environment
from tests.lab import FIX, ROOT, write

# Ours, a library of ours, one of Prefect's, and one that a keeper imports.
SHADOWS = ("pipelines", "conf", "reports", "scorers", "yaml", "starlette", "ctypes")


def console_script(folder):
    """As an installer makes it from pyproject.toml, but for this checkout."""
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    folder.mkdir()
    for source, target in settings["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"].items():
        shutil.copy(ROOT / source, folder / target)
    module, function = settings["project"]["scripts"]["leverlab"].split(":")
    installed = f"sys.path.insert(sys.path.index(os.path.dirname(os.__file__)), {str(ROOT)!r})"
    write(folder, {"leverlab": f"import os, sys\n{installed}\nfrom {module} import {function}\nsys.exit({function}())"})
    return [sys.executable, folder / "leverlab"]


def test_a_projects_own_packages_on_pythonpath_are_not_taken_for_ours(lab):
    path = f".:{lab.folder}"
    write(lab.folder, {f"{name}/__init__.py": "raise SystemExit('the project was imported')" for name in SHADOWS})
    lab.spec(f'[ "$PYTHONPATH" = "{path}" ] && {FIX}', lever={"kind": "none"})
    env = os.environ | {"PYTHONPATH": path}
    done = subprocess.run([*console_script(lab.folder / "bin"), "run"], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert [trial.passed for trial in lab.trials()] == [True, True]


def test_a_leverlab_that_leverlab_starts_gets_the_users_pythonpath_back(tmp_path, monkeypatch):
    write(tmp_path, {"pipelines/__init__.py": "raise SystemExit('the project was imported')", "own_kind.py": ""})
    monkeypatch.setenv("PYTHONPATH", path := f"{tmp_path}:{ROOT}")
    code = "import os, pipelines.cli, own_kind; print(os.environ['PYTHONPATH'])"
    assert subprocess.check_output([sys.executable, "-c", code], env=leverlab_environment(), text=True) == f"{path}\n"


@pytest.mark.parametrize(
    "given",
    [{"NO_PROXY": "a.example, b.example"}, {"NO_PROXY": "a.example", "no_proxy": "b.example"}, {"NO_PROXY": "*"}],
)
def test_the_server_is_added_to_the_users_hosts_that_need_no_proxy(given, monkeypatch):
    monkeypatch.setattr(os, "environ", dict(given))
    bypass_proxy(Address("http://127.0.0.1:4200/api"))
    for name in ("NO_PROXY", "no_proxy"):
        hosts = ("a.example", "b.example", "127.0.0.1")
        assert all(proxy_bypass_environment(host, {"no": os.environ[name]}) for host in hosts)
    assert user_environment() == given
