"""Go, Rust, Maven, Gradle and Make."""

import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import PurePosixPath

from pipelines.authoring.snapshots import Snapshot
from pipelines.authoring.toolchains.base import Toolchain


def go(files: Snapshot) -> Toolchain | None:
    def narrowed(paths: Sequence[str]) -> str | None:
        packages = sorted({f"./{path.rpartition('/')[0]}" for path in paths if path.endswith("_test.go")})
        return f"go test {shlex.join(packages)}" if packages else None

    if "go.mod" not in files.paths:
        return None
    return Toolchain("Go", "go mod download", "go test ./...", "go vet ./...", "go build ./...", narrowed)


def rust(files: Snapshot) -> Toolchain | None:
    if "Cargo.toml" not in files.paths:
        return None
    lint = "cargo clippy --offline -- -D warnings" if shutil.which("cargo-clippy") else None
    scope = " --workspace" if "[workspace]" in files.text("Cargo.toml") else ""
    return Toolchain("Rust", "cargo fetch", f"cargo test --offline{scope}", lint, f"cargo build --offline{scope}")


def maven(files: Snapshot) -> Toolchain | None:
    def narrowed(paths: Sequence[str]) -> str | None:
        classes = ",".join(PurePosixPath(path).stem for path in paths if path.endswith((".java", ".kt")))
        only = f"-Dtest={shlex.quote(classes)} -Dsurefire.failIfNoSpecifiedTests=false"
        return f"{program} -o test {only}" if classes else None

    if "pom.xml" not in files.paths:
        return None
    program = f"{'./mvnw' if 'mvnw' in files.paths else 'mvn'} -B -q"
    # Surefire fetches its providers only when tests run.
    setup = f"{program} test -Dmaven.test.failure.ignore=true"
    return Toolchain("Maven", setup, f"{program} -o test", None, f"{program} -o compile", narrowed)


def gradle(files: Snapshot) -> Toolchain | None:
    if not files.present("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"):
        return None
    program = f"{'./gradlew' if 'gradlew' in files.paths else 'gradle'} --no-daemon"
    # The tests' runtime dependencies are fetched only when they run, and they may well fail before a fix.
    setup = f"{program} testClasses && ({program} test || true)"
    return Toolchain("Gradle", setup, f"{program} --offline test", None, f"{program} --offline classes")


def make_targets(files: Snapshot) -> set[str]:
    rules = re.findall(r"^(\w[\w -]*):(?!=)", "\n".join(map(files.text, ("GNUmakefile", "makefile", "Makefile"))), re.M)
    return {target for rule in rules for target in rule.split()}


def make(files: Snapshot) -> Toolchain | None:
    def first(*names: str) -> str | None:
        return next((f"make {name}" for name in names if name in targets), None)

    if not (targets := make_targets(files)):
        return None
    # Not `make install`, which would write outside the workspace.
    return Toolchain(
        "Make", first("setup", "deps"), first("test", "tests", "check"), first("lint"), first("build", "all")
    )
