"""Finds where the user's Python environments import a project from, whichever tool installed it."""

import json
import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlparse

from pipelines.system.environment import user_environment

ASK_SECONDS = 60
QUESTION = (
    "import json, site, sys; print(); "
    "print(json.dumps([sys.executable, sys.prefix, sys.base_prefix, site.getsitepackages(), "
    "site.getusersitepackages()]))"
)
# setuptools' `MAPPING = {'shop': '/src/shop'}`; and `F.map_module('shop', '/src/shop/__init__.py')` of hatch and pdm.
MAPPED = re.compile(r"""['"]([\w.]+)['"][:,] \[?(['"])(/.*?)\2""")


class Interpreter(NamedTuple):
    executable: Path
    prefixes: tuple[Path, ...]
    sites: tuple[Path, ...]


class Install(NamedTuple):
    path: Path
    name: str | None = None  # of the module at the path; with none, modules are looked for in it


@cache
def interpreter(python: str, folder: Path) -> Interpreter | None:
    """As it describes itself, since a version manager's shim picks one by the folder. It runs unconfined."""
    with suppress(OSError, ValueError, IndexError, subprocess.SubprocessError):
        argv, env = [python, "-IB", "-c", QUESTION], user_environment()
        said = subprocess.run(argv, cwd=folder, env=env, input=b"", capture_output=True, timeout=ASK_SECONDS).stdout
        executable, prefix, base, sites, own = json.loads(said.splitlines()[-1])
        return Interpreter(Path(executable), (Path(prefix), Path(base)), tuple(map(Path, [own, *sites])))
    return None


def installs(site: Path) -> list[Install]:
    """What a `site-packages` folder takes from elsewhere, with links resolved."""
    found: list[Install] = []
    with suppress(OSError):
        entries = sorted(site.iterdir())
        for entry in entries:
            with suppress(OSError):
                found += pointed_at(entry)
        for entry in entries:
            with suppress(OSError, ValueError, LookupError, TypeError):
                found += built_from(entry)
    return [Install(Path(os.path.realpath(install.path)), install.name) for install in found]


def pointed_at(entry: Path) -> Iterator[Install]:
    if entry.suffix == ".pth":
        for line in filter(None, map(str.strip, entry.read_text("utf-8-sig", errors="replace").splitlines())):
            if line.startswith(("import ", "import\t")):
                hooks = [entry.with_name(f"{word}.py") for word in dict.fromkeys(re.findall(r"\w+", line))]
                for hook in filter(os.path.isfile, hooks):
                    for name, _, path in MAPPED.findall(hook.read_text(errors="replace")):
                        yield Install(Path(path.removesuffix("/__init__.py")), name)
            elif (folder := entry.parent / line).name.startswith("__editable__."):
                yield from behind_links(folder)
            elif not line.startswith("#"):
                yield Install(folder)
    elif entry.is_symlink():
        yield Install(entry, entry.name.removesuffix(".py"))


def behind_links(folder: Path) -> Iterator[Install]:
    """setuptools' strict mode installs a tree of links to the source files."""
    for link in filter(Path.is_symlink, sorted(folder.rglob("*.py"))):
        parts, target = link.relative_to(folder).parts, link.resolve()
        yield Install((target, *target.parents)[len(parts) - 1], parts[0].removesuffix(".py"))


def built_from(entry: Path) -> Iterator[Install]:
    """A plain `pip install .` makes a copy, and notes only the project's folder."""
    if entry.suffix == ".dist-info":
        record = json.loads((entry / "direct_url.json").read_bytes())
        if not record["dir_info"].get("editable"):
            project = Path(unquote(urlparse(record["url"]).path))
            yield from (Install(project / "src"), Install(project))
