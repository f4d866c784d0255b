"""`go test`: each test program runs through `hooks/shell/go-exec.sh`, which keeps its output in test2json's framing."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from pipelines.graders.frameworks.files import Tree, lines_of, matches_in, records_in, text_of
from pipelines.graders.frameworks.results import Outcome, TestResult, TestRun

FRAME = "\x16"
EVENT = re.compile(r" *(?:=== (RUN) +(\S+)|--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)|(PASS|FAIL))")
OUTCOMES: dict[str, Outcome] = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}
TEST_NAME = r"(?:Test|Example|Fuzz)\w*"


def variables(env: Mapping[str, str], hooks: Path) -> dict[str, str]:
    flags = env.get("GOFLAGS") or _saved_flags(env)
    own = [flag.partition("=")[2] for flag in shlex.split(flags) if flag.lstrip("-").startswith("exec=")]
    # Not `-json`: it would make the log unreadable, change what `go list` prints, and allow cached results.
    hook = str(hooks / "shell/go-exec.sh")
    # An old Go, such as 1.19, refuses quotes in GOFLAGS.
    flag = f"\"-exec='{hook}'\"" if " " in hook else f"-exec={hook}"
    return {"GOFLAGS": f"{flags} {flag}".strip(), "LEVERLAB_GO_FLAG": flag, "LEVERLAB_GO_EXEC": "".join(own[-1:])}


def _saved_flags(env: Mapping[str, str]) -> str:
    """Those of `go env -w`, which GOFLAGS in the environment would hide."""
    home = Path(env.get("HOME", "/"))
    folders = [Path(env.get("XDG_CONFIG_HOME") or home / ".config"), home / "Library/Application Support"]
    files = [Path(env["GOENV"])] if env.get("GOENV") else [folder / "go/env" for folder in folders]
    return next((match[1] for file in files for match in matches_in(file.resolve(), r"GOFLAGS=(.*)")), "")


def read(folder: Path, tree: Tree, log: Path) -> list[TestRun]:
    runs = [_package_run(record, tree) for record in records_in(folder, "go")]
    # A package that does not compile, or has no tests, starts no test program.
    pattern = r"(?:FAIL|\? +)\t(\S+)\s\[(build failed|setup failed|no test files)\]$"
    for package, reason in {match.groups() for match in matches_in(log, pattern)}:
        if path := _folder_of(package, tree):
            runs.append(TestRun(["go"], [], [] if reason == "no test files" else [path]))
    return runs


def outcomes(lines: Iterable[str], framed: bool) -> tuple[list[tuple[str, Outcome]], bool]:
    """Each test that began, and whether the program got as far as its last word."""
    tests: list[tuple[str, Outcome]] = []
    running: dict[str, int] = {}
    ended = False
    for line in lines:
        # An event may follow text that a test printed without a newline.
        if not framed:
            line = re.sub(r"(?=--- |=== )|^", FRAME, line)
        event = EVENT.fullmatch(line.rpartition(FRAME)[2]) if FRAME in line else None
        if not event:
            continue
        if event[1]:
            running[event[2]] = len(tests)
            tests.append((event[2], "listed"))
        elif event[4] in running:
            tests[running.pop(event[4])] = (event[4], OUTCOMES[event[3]])
        ended = bool(event[5])
    return tests, ended


def _package_run(record: Path, tree: Tree) -> TestRun:
    package = tree.relative(text_of(record / "folder").removesuffix("\n"))
    if package is None:
        return TestRun(["go"], [], [])
    tests, ended = outcomes(lines_of(record / "output"), framed=bool(text_of(record / "framed")))
    unbegun = _listed(record / "listed") - _listed(record / "left-out") - {name for name, _ in tests}
    tests += [(name, "listed") for name in sorted(unbegun)]
    files = dict(_definitions(package, tree))
    results = [
        # Only a test holds the `t` that can skip it.
        TestResult(f"{package}::{name}", outcome, files.get(name.partition("/")[0]), outcome == "skipped")
        for name, outcome in tests
    ]
    return TestRun(["go"], results, [] if tests or ended else [package])


def _listed(listing: Path) -> set[str]:
    return {match[1] for match in matches_in(listing, rf"({TEST_NAME})$")}


def _definitions(package: str, tree: Tree) -> Iterator[tuple[str, str | None]]:
    for file in sorted((tree.root / package).glob("*_test.go")):
        for match in matches_in(file, rf"func ({TEST_NAME})\("):
            yield match[1], tree.relative(file)


def _folder_of(package: str, tree: Tree) -> str | None:
    """By the longest module path that the import path starts with."""
    modules = {
        match[1]: manifest.parent
        for manifest in reversed(tree.named("go.mod"))
        for match in matches_in(manifest, r'module\s+"?([^\s"]+)')
    }
    for module in sorted(modules, key=len, reverse=True):
        if f"{package}/".startswith(f"{module}/"):
            return tree.relative(modules[module] / package.removeprefix(module).lstrip("/"))
    return None
