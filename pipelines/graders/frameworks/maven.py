"""Maven: Surefire and Failsafe write JUnit XML under each module's `target/` unasked."""

from pathlib import Path

from pipelines.graders.frameworks import junit
from pipelines.graders.frameworks.files import Tree, matches_in
from pipelines.graders.frameworks.results import TestRun

UNCOMPILED = r"\[ERROR\] (/.+?\.(?:java|kt|scala)): ?[\[(]?\d"
STARTED = r"\[(?:INFO|ERROR)\] (?:--- |Failed to execute goal \S*?)(?:maven-)?(?:surefire|failsafe)\b"


def read(tree: Tree, log: Path, started_ns: int) -> list[TestRun]:
    manifests = tree.named("pom.xml")
    if not manifests:
        return []
    runs = []
    for module in (manifest.parent for manifest in manifests):
        folders = [module / "target/surefire-reports", module / "target/failsafe-reports"]
        found = [folder / name for folder in folders for name in tree.folders.get(str(folder), [])]
        if reports := junit.written_since((file for file in found if file.match("TEST-*.xml")), started_ns):
            runs.append(TestRun(["maven"], junit.tests_in(reports, module, tree), []))
    for path in {match[1] for match in matches_in(log, f"{UNCOMPILED}|{STARTED}")}:
        file = path and tree.relative(path)
        runs.append(TestRun(["maven"], [], [file] if file else []))
    return runs
