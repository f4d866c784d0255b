"""Node: dependencies installed in each workspace, and the project's own scripts."""

import re
import shutil

import msgspec

from pipelines.authoring.snapshots import Snapshot
from pipelines.authoring.toolchains.base import Toolchain, on_files
from pipelines.errors import InputError

QUIET = "--no-audit --no-fund"
LOCKED_INSTALLS = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install --frozen-lockfile",
    "bun.lock": "bun install --frozen-lockfile",
    "bun.lockb": "bun install --frozen-lockfile",
    "package-lock.json": f"npm ci {QUIET}",
    "npm-shrinkwrap.json": f"npm ci {QUIET}",
}
RUNNERS = {
    r"\bnode\b[^&|]* --test\b": "node --test",
    r"\bvitest\b": "node_modules/.bin/vitest run",
    **{rf"\b{name}\b": f"node_modules/.bin/{name}" for name in ("jest", "mocha", "ava", "tape", "tap", "borp")},
}
SCRIPTS = ("*.js", "*.mjs", "*.cjs", "*.jsx", "*.ts", "*.mts", "*.cts", "*.tsx")
NOT_TESTS = ("!*.d.ts", "!*.test-d.ts", "!**/fixtures/**", "!**/support/**", "!**/helpers/**")


class Package(msgspec.Struct, rename="camel"):
    scripts: dict[str, str] = {}
    dependencies: dict[str, str] = {}
    dev_dependencies: dict[str, str] = {}
    workspaces: object = None


def install(files: Snapshot, package: Package) -> str | None:
    if locks := files.present(*LOCKED_INSTALLS):
        command = LOCKED_INSTALLS[locks[0]]
        if ".yarnrc.yml" in files.paths:
            return "corepack yarn install --immutable"
        return command if command.startswith("npm") or shutil.which(command.split()[0]) else f"npx --yes {command}"
    needed = package.dependencies or package.dev_dependencies or package.workspaces
    return f"npm install --no-package-lock {QUIET}" if needed else None


def node(files: Snapshot) -> Toolchain | None:
    if "package.json" not in files.paths:
        return None
    try:
        package = msgspec.json.decode(files.text("package.json"), type=Package)
    except msgspec.DecodeError as error:
        raise InputError(f"package.json cannot be read: {error}. Mend it, and commit.") from None
    scripts = {name: script for name, script in package.scripts.items() if "no test specified" not in script}
    # Where `test` also lints, a slip of style would count as a failed fix.
    mixed = "lint" in scripts.get("test", "lint") + scripts.get("pretest", "") + scripts.get("posttest", "")
    name = next((name for name in ("test:unit", "unit", "tests-only") if mixed and name in scripts), "test")
    script = scripts.get(name, "")
    test = None if not script else "npm test" if name == "test" else f"npm run {name}"
    called = " & ".join([script, *(scripts.get(word, "") for word in script.split())])
    runner = next((command for sign, command in RUNNERS.items() if re.search(sign, called)), None)
    commands = (
        install(files, package),
        f"CI=true {test}" if "react-scripts" in script else test,  # it would watch for ever
        *(f"npm run {name}" if name in scripts else None for name in ("lint", "build")),
    )
    # Run alone, a test file would miss whatever `pretest` or the script builds first.
    direct = runner and f"pre{name}" not in scripts and not re.search(r"\b(build|tsc|compile)\b", called)
    narrowed = on_files(runner or "", *((*SCRIPTS, *NOT_TESTS) if direct else ()))
    return Toolchain("Node", commands[0], commands[1], commands[2], commands[3], narrowed)
