"""Two sandboxes side by side: one for an agent CLI, which has the network and the login, and one for its commands."""

import json
import os
import pwd
import shlex
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pipelines.sandboxes.base import Invocation, Policy, Sandbox
from pipelines.sandboxes.bubblewrap import Bubblewrap, bwrap, view
from pipelines.sandboxes.lookups import is_file
from pipelines.sandboxes.mounts import Mounts, made
from pipelines.sandboxes.toolchains import named_by
from pipelines.sandboxes.view import PYTHON, STATE, own_home

BRIDGE = Path("/dev/.bridge")  # /dev is each sandbox's own, so these paths are free on every machine
LOGIN_FOLDER = Path("/dev/.login")
SETTINGS_FOLDER = Path("/dev/.settings")
SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "fish")


@dataclass(frozen=True)
class Bridged(Sandbox):
    """Runs a CLI. The policy holds for every shell that it starts."""

    env: Mapping[str, str]  # the CLI's own
    login: Sequence[Path]  # files of one folder, which the CLI alone finds at LOGIN_FOLDER
    needs: Sequence[str] = ()  # values of its settings, any of which may name a file that it alone reads

    def fault(self) -> str | None:
        return Bubblewrap().fault()

    def command(self, argv: Sequence[str], policy: Policy) -> Invocation:
        folder = policy.scratch / "bridge"
        folder.mkdir()
        shutil.copy(Path(__file__).with_name("bridge.py"), folder)
        bridge = ["--ro-bind", str(folder), str(BRIDGE)]
        commands, command_env = Bubblewrap().command(bridge_argv("serve"), policy, [*bridge, "--as-pid-1"])

        private = [path for path in policy.private if path not in self.login]
        mentioned = [
            *policy.mentioned,
            *filter(is_file, [*self.env.values(), *self.needs]),
            *map(str, named_by(Path(argv[0]))),
        ]
        mounts = view(replace(policy, private=private, mentioned=mentioned), for_cli=True)
        # A refresh takes a lock beside the login file and then replaces it, so the whole folder must be writable.
        folders = [file.resolve().parent for file in self.login if file.is_file()]
        login = ["--bind", str(folders[0]), str(LOGIN_FOLDER)] if folders else []
        login += ["--bind", str(private_folder(policy.scratch)), str(SETTINGS_FOLDER)]
        given = Path(argv[0])
        link, real = given.parent.resolve() / given.name, given.resolve()
        # A version manager's shim goes by the name that it is called by, so keep the link where it can be followed.
        program = real if any(mounts.hides(parent) for path in (link, real) for parent in path.parents) else link
        stubs = stub_shells(folder, mounts, policy.env)
        cli = [*bwrap(mounts, policy), *bridge, *login, *stubs, *bridge_argv("enter"), str(program), *argv[1:]]

        env = {**self.env, **own_home(policy)}
        differences = {name: command_env.get(name) for name in {**env, **command_env}}
        differences = {name: value for name, value in differences.items() if value != env.get(name)}
        plan = json.dumps({"commands": commands, "cli": cli, "differences": differences})
        return Invocation([*bridge_argv("launch", folder), str(folder)], {**env, "LEVERLAB_SANDBOX": plan})


def private_folder(scratch: Path) -> Path:
    """What is put here, the CLI alone finds at SETTINGS_FOLDER."""
    return made(scratch / STATE / "settings")


def stub_shells(folder: Path, mounts: Mounts, env: Mapping[str, str]) -> list[str]:
    """Lay a stub over every shell, so that no CLI's choice of shell matters."""
    template = Path(__file__).with_name("shell.sh").read_text()
    (folder / "sh").touch()
    arguments = ["--ro-bind", "/bin/sh", str(BRIDGE / "sh")]
    for number, shell in enumerate(shell for shell in shells(env) if not mounts.hides(shell)):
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


def shells(env: Mapping[str, str]) -> list[Path]:
    folders = [*os.get_exec_path(env), "/bin", "/usr/bin", "/usr/local/bin"]
    found = [Path(folder, name) for folder in folders for name in SHELLS if folder.startswith("/")]
    found += [Path(user.pw_shell) for user in pwd.getpwall() if Path(user.pw_shell).name in SHELLS]
    real = {path.resolve() for path in found if os.access(path, os.X_OK)}
    return sorted(path for path in real if path.name != "busybox")  # a stub there would replace every tool
