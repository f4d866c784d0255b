"""The sandbox on macOS, by Anthropic's `sandbox-runtime`.

It can allow and deny paths, but mount nothing. So a stand-in is a folder of links, and variables point to it.
"""

import json
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from pipelines.sandboxes import places
from pipelines.sandboxes.base import Invocation, Policy, Sandbox
from pipelines.sandboxes.mounts import OPAQUE, Layer, Mounts
from pipelines.sandboxes.view import mounts_for, variables

PACKAGE = "@anthropic-ai/sandbox-runtime"
LAUNCHER = Path(__file__).with_name("runtime.mjs")


class SandboxRuntime(Sandbox):
    def fault(self) -> str | None:
        if not (package_folder() and shutil.which("node")):
            return f"the sandbox needs sandbox-runtime. Install it (npm install -g {PACKAGE})."
        with tempfile.TemporaryDirectory() as folder:
            policy = Policy(workspace=Path(folder), scratch=Path(folder), env={"PATH": os.environ["PATH"]})
            argv, env = self.command(["/bin/sh", "-c", ":"], policy)
            done = subprocess.run(argv, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True)
        if done.returncode:
            failure = done.stderr.decode(errors="replace").strip()[-600:]
            return f"sandbox-runtime cannot make a sandbox here.\n{failure}\nUpdate it (npm install -g {PACKAGE})."
        return None

    def command(self, argv: Sequence[str], policy: Policy) -> Invocation:
        package, mounts = package_folder(), mounts_for(policy, can_overlay=lambda _: False)
        mounts.show([package] if package else [], even_denied=True)
        mounts.link_stand_ins()
        env = variables(policy, mounts)
        own = moved(env, mounts) | {"TMPDIR": mounts.resolve(policy.scratch / "tmp")}
        # The launcher runs outside, so it gets none of the variables by which Node would load the workspace's code.
        own |= {name: value for name, value in env.items() if name.startswith("NODE_") or name == "PATH"}
        outer = {name: value for name, value in env.items() if name not in own}
        outer |= {"PATH": os.environ.get("PATH", os.defpath), "HOME": str(places.home(env))}
        command = shlex.join(["/usr/bin/env", *(f"{name}={value}" for name, value in own.items()), *argv])
        node = shutil.which("node") or "node"
        return Invocation([node, str(LAUNCHER), str(package), json.dumps(settings(mounts, policy)), command], outer)


def package_folder() -> Path | None:
    program = shutil.which("srt")
    return next((up for up in Path(program).resolve().parents if up.match(PACKAGE)), None) if program else None


def settings(mounts: Mounts, policy: Policy) -> dict[str, object]:
    state = mounts.resolve(mounts.state)
    layers = {path: layer for path, layer in mounts.layers.items() if path != state}  # the stand-ins lie in it
    layers |= dict.fromkeys(mounts.shared, Layer.READABLE)  # their stand-ins link to them
    writable = [path for path, layer in layers.items() if layer is Layer.WRITABLE]
    shown = [path for path, layer in layers.items() if layer not in OPAQUE]
    shown += [link for link in mounts.links if mounts.hides(link) and not mounts.hides(mounts.resolve(link))]
    denied = [path for path, layer in layers.items() if layer in OPAQUE]
    denied += [path for path in mounts.files if path not in layers]
    sockets = {"allowAllUnixSockets": True} if policy.open_view else {"allowUnixSockets": writable}
    closed = {"allowedDomains": [], "deniedDomains": [], "allowLocalBinding": True, **sockets}
    files = {"denyRead": denied, "allowRead": shown, "allowWrite": writable, "denyWrite": [], "allowGitConfig": True}
    return {
        "network": {} if policy.network else closed,
        "filesystem": files,
        "allowPty": True,
        "enableWeakerNetworkIsolation": policy.network,  # Go and pip check certificates through a system service
    }


def moved(env: dict[str, str], mounts: Mounts) -> dict[str, str]:
    """HOME and the variables that name caches, pointed to their stand-ins."""
    changes = {"HOME": str(places.home(env))}
    for name, value in (env | changes).items():
        is_path = value.startswith("/") and os.pathsep not in value
        if is_path and (place := mounts.stand_in_for(mounts.resolve(value))):
            changes[name] = str(place)
    changes.setdefault("GRADLE_USER_HOME", env.get("GRADLE_USER_HOME", f"{changes['HOME']}/.gradle"))
    changes["MAVEN_OPTS"] = f"{env.get('MAVEN_OPTS', '')} -Duser.home={changes['HOME']}".strip()  # Java ignores HOME
    return changes
