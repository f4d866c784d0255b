"""Builds the bubblewrap command lines: one sandbox for the CLI, and one for the commands that it runs."""

import json
import os
import pwd
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pipelines.agents.base import Attempt
from pipelines.agents.sandbox import places
from pipelines.agents.sandbox.mounts import Layer, Mounts, throwaway
from pipelines.errors import InputError

PYTHON = Path(sys.executable).resolve()
BRIDGE = Path("/dev/.bridge")  # /dev is each sandbox's own, so these paths are free on every machine
LOGIN_FOLDER = Path("/dev/.login")
SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "fish")
ISOLATION = ("--unshare-user", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL", "--die-with-parent")
OFFLINE = {"UV_OFFLINE": "1", "npm_config_offline": "true"}  # these then use their caches, and do not wait
OPT_OUT = "To run the agent unconfined, set agent.sandbox=false."


def check_sandbox() -> None:
    if sys.platform != "linux":
        raise InputError(f"this agent's sandbox needs Linux. Run leverlab in a Linux container or VM. {OPT_OUT}")
    if not shutil.which("bwrap"):
        raise InputError(f"the sandbox needs bubblewrap. Install it (apt install bubblewrap). {OPT_OUT}")
    if failure := rehearse("--unshare-net"):
        raise InputError(
            f"bubblewrap cannot make a sandbox here: {failure}\nAllow user namespaces: on Ubuntu, give bwrap an "
            "AppArmor profile or run `sysctl kernel.apparmor_restrict_unprivileged_userns=0`; in Docker, pass "
            f"`--security-opt seccomp=unconfined --security-opt systempaths=unconfined`. {OPT_OUT}"
        )


def rehearse(*arguments: str) -> str | None:
    """Why bubblewrap fails with these arguments, if it does."""
    argv = ["bwrap", *ISOLATION, *Mounts(Path()).arguments(), *arguments, "/bin/sh", "-c", ":"]
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    return (done.stderr.strip() or f"exit status {done.returncode}") if done.returncode else None


@cache
def can_overlay(folder: Path) -> bool:
    """This takes bubblewrap 0.11, Linux 5.11 and a file system that allows it."""
    return rehearse(*throwaway(folder)) is None


@dataclass(frozen=True)
class Sandbox:
    attempt: Attempt
    env: Mapping[str, str]  # of the agent's commands
    program: Path  # the CLI
    network: bool
    writable: Sequence[Path]
    private: Sequence[Path]  # the user's own set-up of this CLI
    login: Sequence[Path]  # files of one folder, which the CLI alone finds at LOGIN_FOLDER
    mentioned: Sequence[str]  # arguments, any of which may name a file that the CLI needs

    def command(self, argv: Sequence[str]) -> tuple[list[str], dict[str, str]]:
        """The arguments and environment that run `argv` as a command of the agent's."""
        mounts = self._mounts(covered=[places.SERVICE_SOCKETS, *self.login, *self._in_home(places.CLOUD_LOGINS)])
        network = [] if self.network else ["--unshare-net"]
        env = {**self.env, **(fresh := self._fresh_caches()), **({} if self.network else OFFLINE)}
        if not self.network and ("UV_CACHE_DIR" if "UV_CACHE_DIR" in env else "XDG_CACHE_HOME") in fresh:
            env["UV_NO_SYNC"] = "1"  # with neither a cache nor an index, `uv run` could not rebuild the project
        return [*self._bwrap(mounts), *network, *argv], env

    def cli(self, args: Sequence[str], env: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
        """Likewise for the CLI."""
        folder = self.attempt.scratch / "bridge"
        folder.mkdir()
        shutil.copy(Path(__file__).with_name("bridge.py"), folder)
        bridge = ["--ro-bind", str(folder), str(BRIDGE)]
        commands, command_env = self.command([*bridge, "--as-pid-1", *bridge_argv("serve")])

        mounts = self._mounts(covered=[])
        # A refresh takes a lock beside the login file and then replaces it, so the whole folder must be writable.
        folders = [file.resolve().parent for file in self.login if file.is_file()]
        login = ["--bind", str(folders[0]), str(LOGIN_FOLDER)] if folders else []
        link, real = self.program.parent.resolve() / self.program.name, self.program.resolve()
        # A version manager's shim goes by the name that it is called by, so keep the link where it can be followed.
        program = real if any(self._beneath_cover(mounts, path) for path in (link, real)) else link
        stubs = self._stub_shells(folder, mounts)
        cli = [*self._bwrap(mounts), *bridge, *login, *stubs, *bridge_argv("enter"), str(program), *args]

        env = {**env, **self._fresh_caches()}
        differences = {name: command_env.get(name) for name in env | command_env}
        differences = {name: value for name, value in differences.items() if value != env.get(name)}
        plan = json.dumps({"commands": commands, "cli": cli, "differences": differences})
        return [*bridge_argv("launch", folder), str(folder)], {**env, "LEVERLAB_SANDBOX": plan}

    def _bwrap(self, mounts: Mounts) -> list[str]:
        bwrap = shutil.which("bwrap") or "bwrap"
        return [bwrap, *ISOLATION, *mounts.arguments(), "--chdir", str(self.attempt.workspace.resolve())]

    def _in_home(self, names: Sequence[str]) -> list[Path]:
        return [places.home(self.env) / name for name in names]

    def _mounts(self, covered: Sequence[Path]) -> Mounts:
        scratch = self.attempt.scratch
        mounts = Mounts(scratch / "tmp")
        mounts.lay(Layer.THROWAWAY, self._warm_caches())
        mounts.lay(Layer.TEMPORARY, places.temporary_folders(self.env))
        mounts.lay(Layer.COVERED, [*covered, *self.private, *self._in_home(places.AGENT_FOLDERS + places.CREDENTIALS)])
        mounts.lay(Layer.WRITABLE, self.writable)
        mounts.lay(Layer.DENIED, self.attempt.unreadable)
        mounts.lay(Layer.WRITABLE, [self.attempt.workspace, scratch])
        mounts.lay(Layer.READABLE, [scratch / "bridge"])
        self._show_tools(mounts)
        return mounts

    def _show_tools(self, mounts: Mounts) -> None:
        folders = [Path(entry) for entry in os.get_exec_path(self.env) if entry.startswith("/")]
        interpreters = [folder / name for folder in folders for name in ("python3", "node")]
        real = self.program.resolve()
        mounts.show([places.home(self.env), places.NAME_SERVERS])
        mounts.show_tools([*folders, *interpreters, PYTHON, Path(sys.base_prefix), real, *wrapped_by(real)])
        mounts.show([real.parents[1] if real.parent.name == "bin" else real.parent])
        mounts.show([real], even_denied=True)
        mounts.show(Path(text) for text in self.mentioned if text.startswith("/") and os.access(text, os.R_OK))

    @staticmethod
    def _beneath_cover(mounts: Mounts, path: Path) -> bool:
        return any(mounts.hides(parent) for parent in path.parents)

    def _warm_caches(self) -> list[Path]:
        folders = [*places.caches(self.env).values(), *places.located(places.PACKAGE_STORES, self.env).values()]
        denied = [path.resolve() for path in self.attempt.unreadable]
        allowed = [folder for folder in folders if not any(folder.resolve().is_relative_to(path) for path in denied)]
        return [folder for folder in allowed if folder.is_dir() and can_overlay(folder)]

    def _fresh_caches(self) -> dict[str, str]:
        """Empty stand-ins for the caches that cannot be overlaid."""
        warm = self._warm_caches()
        cold = [name for name, folder in places.caches(self.env).items() if folder not in warm]
        return places.fresh_caches(cold, self.attempt.scratch)

    def _stub_shells(self, folder: Path, mounts: Mounts) -> list[str]:
        """Lay a stub over every shell, so that no CLI's choice of shell matters."""
        template = Path(__file__).with_name("shell.sh").read_text()
        (folder / "sh").touch()
        arguments = ["--ro-bind", "/bin/sh", str(BRIDGE / "sh")]
        for number, shell in enumerate(shell for shell in shells(self.env) if not mounts.hides(shell)):
            real, stub = Path(str(number), shell.name), folder / f"stub{number}"
            (folder / real).parent.mkdir()
            (folder / real).touch()
            text = template.replace("@SH@", str(BRIDGE / "sh")).replace("@REAL@", shlex.quote(str(BRIDGE / real)))
            stub.write_text(text.replace("@FORWARD@", shlex.join(bridge_argv("forward"))))
            stub.chmod(0o755)
            arguments += ["--ro-bind", str(shell), str(BRIDGE / real), "--ro-bind", str(stub), str(shell)]
        return arguments


def bridge_argv(mode: str, folder: Path = BRIDGE) -> list[str]:
    return [str(PYTHON), "-IS", str(folder / "bridge.py"), mode]


def wrapped_by(program: Path) -> list[Path]:
    """The files that a wrapper script names, one of which is the real CLI."""
    with program.open("rb") as file:
        start = file.read(8192)
    named = re.findall(rb"/[\w./@+-]+", start) if start.startswith(b"#!") else []
    return [Path(os.fsdecode(name)) for name in filter(os.path.isfile, named)]


def shells(env: Mapping[str, str]) -> list[Path]:
    folders = [*os.get_exec_path(env), "/bin", "/usr/bin", "/usr/local/bin"]
    found = [Path(folder, name) for folder in folders for name in SHELLS if folder.startswith("/")]
    found += [Path(user.pw_shell) for user in pwd.getpwall() if Path(user.pw_shell).name in SHELLS]
    real = {path.resolve() for path in found if os.access(path, os.X_OK)}
    return sorted(path for path in real if path.name != "busybox")  # a stub there would replace every tool
