"""The sandbox on Linux."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from pipelines.sandboxes import places
from pipelines.sandboxes.base import Invocation, Policy, Sandbox
from pipelines.sandboxes.mounts import Layer, Mounts, throwaway

PYTHON = Path(sys.executable).resolve()
ISOLATION = ("--unshare-user", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL", "--die-with-parent")
OFFLINE = {"UV_OFFLINE": "1", "npm_config_offline": "true"}  # these then use their caches, and do not wait


class Bubblewrap(Sandbox):
    def fault(self) -> str | None:
        if sys.platform != "linux":
            return "this agent's sandbox needs Linux. Run leverlab in a Linux container or VM."
        if not shutil.which("bwrap"):
            return "the sandbox needs bubblewrap. Install it (apt install bubblewrap)."
        if failure := rehearse("--unshare-net"):
            return (
                f"bubblewrap cannot make a sandbox here: {failure}\nAllow user namespaces: on Ubuntu, give bwrap an "
                "AppArmor profile or run `sysctl kernel.apparmor_restrict_unprivileged_userns=0`; in Docker, pass "
                "`--security-opt seccomp=unconfined --security-opt systempaths=unconfined`."
            )
        return None

    def command(self, argv: Sequence[str], policy: Policy) -> Invocation:
        mounts = mounts_for(policy, covered=[places.SERVICE_SOCKETS, *places.in_home(places.CLOUD_LOGINS, policy.env)])
        network = [] if policy.network else ["--unshare-net"]
        env = {**policy.env, **(fresh := fresh_caches(policy)), **({} if policy.network else OFFLINE)}
        if not policy.network and ("UV_CACHE_DIR" if "UV_CACHE_DIR" in env else "XDG_CACHE_HOME") in fresh:
            env["UV_NO_SYNC"] = "1"  # with neither a cache nor an index, `uv run` could not rebuild the project
        return Invocation([*bwrap(mounts, policy), *network, *argv], env)


def rehearse(*arguments: str) -> str | None:
    """Why bubblewrap fails with these arguments, if it does."""
    argv = ["bwrap", *ISOLATION, *Mounts(Path()).arguments(), *arguments, "/bin/sh", "-c", ":"]
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    return (done.stderr.strip() or f"exit status {done.returncode}") if done.returncode else None


@cache
def can_overlay(folder: Path) -> bool:
    """This takes bubblewrap 0.11, Linux 5.11 and a file system that allows it."""
    return rehearse(*throwaway(folder)) is None


def bwrap(mounts: Mounts, policy: Policy) -> list[str]:
    return [
        shutil.which("bwrap") or "bwrap",
        *ISOLATION,
        *mounts.arguments(),
        "--chdir",
        str(policy.workspace.resolve()),
    ]


def mounts_for(policy: Policy, covered: Sequence[Path]) -> Mounts:
    mounts = Mounts(policy.scratch / "tmp")
    mounts.lay(Layer.THROWAWAY, warm_caches(policy))
    mounts.lay(Layer.TEMPORARY, places.temporary_folders(policy.env))
    personal = places.in_home(places.AGENT_FOLDERS + places.CREDENTIALS, policy.env)
    mounts.lay(Layer.COVERED, [*covered, *policy.private, *personal])
    mounts.lay(Layer.WRITABLE, policy.writable)
    mounts.lay(Layer.DENIED, policy.unreadable)
    mounts.lay(Layer.WRITABLE, [policy.workspace, policy.scratch])
    mounts.lay(Layer.READABLE, [policy.scratch / "bridge"])
    mounts.show(policy.readable)
    show_tools(mounts, policy)
    return mounts


def show_tools(mounts: Mounts, policy: Policy) -> None:
    folders = [Path(entry) for entry in os.get_exec_path(policy.env) if entry.startswith("/")]
    interpreters = [folder / name for folder in folders for name in ("python3", "node")]
    mounts.show([places.home(policy.env), places.NAME_SERVERS])
    mounts.show_tools([*folders, *interpreters, PYTHON, Path(sys.base_prefix)])
    for real in (program.resolve() for program in policy.programs):
        mounts.show_tools([real, *wrapped_by(real)])
        mounts.show([real.parents[1] if real.parent.name == "bin" else real.parent])
        mounts.show([real], even_denied=True)
    mounts.show(Path(text) for text in policy.mentioned if text.startswith("/") and os.access(text, os.R_OK))


def warm_caches(policy: Policy) -> list[Path]:
    folders = [*places.caches(policy.env).values(), *places.located(places.PACKAGE_STORES, policy.env).values()]
    denied = [path.resolve() for path in policy.unreadable]
    allowed = [folder for folder in folders if not any(folder.resolve().is_relative_to(path) for path in denied)]
    return [folder for folder in allowed if folder.is_dir() and can_overlay(folder)]


def fresh_caches(policy: Policy) -> dict[str, str]:
    """Empty stand-ins for the caches that cannot be overlaid."""
    warm = warm_caches(policy)
    cold = [name for name, folder in places.caches(policy.env).items() if folder not in warm]
    return places.fresh_caches(cold, policy.scratch)


def wrapped_by(program: Path) -> list[Path]:
    """The files that a wrapper script names, one of which is the real CLI."""
    with program.open("rb") as file:
        start = file.read(8192)
    named = re.findall(rb"/[\w./@+-]+", start) if start.startswith(b"#!") else []
    return [Path(os.fsdecode(name)) for name in filter(os.path.isfile, named)]
