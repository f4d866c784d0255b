"""Node's package managers: which one a project uses, and how it installs and runs things."""

import re
import shlex
from dataclasses import dataclass

from pipelines.agents.events import Json
from pipelines.authoring.snapshots import Snapshot
from pipelines.authoring.toolchains.layout import way

QUIET = "--no-audit --no-fund"
# The one on PATH may be missing, or download the project's version, which a check cannot. So setup puts that here.
OWN_COPY = "node_modules/.manager"
LOCK_FILES = {
    "pnpm": ("pnpm-lock.yaml",),
    "yarn": ("yarn.lock",),
    "bun": ("bun.lock", "bun.lockb"),
    "npm": ("package-lock.json", "npm-shrinkwrap.json"),
}
PNPM_FOR_LOCK = {"5.3": "6", "5.4": "7", "6.0": "8", "6.1": "8"}
YARN_FOR_LOCK = {"4": "2", "5": "3", "6": "3"}
VERSION = re.compile(r"[\^~]?\d[\w.-]*")


@dataclass(frozen=True)
class Manager:
    name: str
    install: str  # its arguments
    release: str | None = None  # as npm names it; none for npm, which comes with Node
    is_berry: bool = False

    def program(self, folder: str) -> str:
        """On PATH, as the project's scripts call it too."""
        copy = f"{way(folder, '.')}/{OWN_COPY}".removeprefix("./")
        return f'PATH="$PWD/{copy}/bin:$PATH" {self.name}' if self.release else self.name

    @property
    def setup(self) -> str:
        install = f"{self.program('.')} {self.install}"
        if not self.release:  # since version 7, npm refuses the clashing peers that many older projects have
            return f"({install} || {install} --legacy-peer-deps)"
        fetch = f"npm install -g --prefix {OWN_COPY} {QUIET} {shlex.quote(self.release)}"
        return f"(test -x {OWN_COPY}/bin/{self.name} || {fetch}) && {install}"

    def script(self, folder: str, name: str) -> str:
        return "npm test" if (self.name, name) == ("npm", "test") else f"{self.program(folder)} run {name}"

    def tool(self, folder: str, command: str) -> str:
        """Plug'n'Play has no node_modules, and a workspace's tools may lie in the package's or the root's."""
        if command.startswith("node ") and not self.is_berry:
            return command
        verb = {"npm": "exec --no --", "pnpm": "exec", "yarn": "exec" if self.is_berry else "run", "bun": "run"}
        return f"{self.program(folder)} {verb[self.name]} {command}"


def declared(root: Json) -> tuple[str, str]:
    """The name and version that package.json asks for, or empty text."""
    engines = root["devEngines"]["packageManager"]
    engine = next(iter(engines), engines)
    name, _, version = (root["packageManager"].text or f"{engine['name']}@{engine['version']}").partition("@")
    return name, match[0] if (match := VERSION.match(version)) else ""


def manager_of(files: Snapshot, root: Json) -> Manager:
    name, version = declared(root)
    if name not in LOCK_FILES:
        locked = (name for name, locks in LOCK_FILES.items() if files.present(*locks))
        name, version = "pnpm" if "pnpm-workspace.yaml" in files.paths else next(locked, "npm"), ""
    locks = files.present(*LOCK_FILES[name])
    if name == "npm":  # not `npm ci`, which starts by deleting node_modules
        return Manager(name, f"install {'--no-save' if locks else '--no-package-lock'} {QUIET}")
    if name == "bun":
        return Manager(name, f"install {'--frozen-lockfile' if locks else '--no-save'}", f"bun@{version or 1}")
    lock = files.text(LOCK_FILES[name][0])
    found = re.search(r"^(?:lockfileVersion|__metadata:\n +version): ['\"]?([\d.]+)", lock, re.M)
    lock_format = found[1] if found else ""
    if name == "pnpm":
        release = f"pnpm@{version or PNPM_FOR_LOCK.get(lock_format, '10')}"
        return Manager(name, f"install {'--frozen-lockfile' if locks else '--no-frozen-lockfile'}", release)
    is_bundled = re.search(r"^yarnPath:", files.text(".yarnrc.yml"), re.M)  # then any Yarn hands over to that
    if not (is_bundled or lock_format or re.match(r"\D?([2-9]|\d\d)", version)):
        return Manager(name, f"install {'--frozen-lockfile' if locks else '--no-lockfile'}", f"yarn@{version or 1}")
    release = "yarn@1" if is_bundled else f"@yarnpkg/cli-dist@{version or YARN_FOR_LOCK.get(lock_format, '4')}"
    return Manager(name, f"install {'--immutable' if locks else '--no-immutable'}", release, is_berry=True)
