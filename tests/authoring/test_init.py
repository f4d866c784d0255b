import pytest

from pipelines.authoring.existing import read_spec
from pipelines.authoring.snapshots import Working
from pipelines.authoring.toolchains import detect
from pipelines.plan import make_plan
from tests.lab import SKILL, commit, needs, shell_agent, write

MAKEFILE = "test:\n\tgrep -qx right answer.txt\n"
PYPROJECT = '[project]\nname = "a"\noptional-dependencies = {test = ["pytest"], docs = []}\n'
PACKAGE = '\ufeff{"scripts": {"test": "jest"},\r\n"devDependencies": {"jest": "*"}}'


@pytest.mark.parametrize(
    ("files", "setup", "test"),
    [
        ({"pyproject.toml": PYPROJECT, "tests/test_a.py": ""}, "-e '.[test]' pytest", ".venv/bin/python -m pytest -q"),
        ({"a.py": "", "tests/test_a.py": "class A(TestCase): ..."}, "", "python3 -m unittest discover -s tests"),
        ({"package.json": PACKAGE, "package-lock.json": ""}, "npm install --no-save", "npm test"),
        ({"package.json": PACKAGE, "Makefile": MAKEFILE}, "npm install", "npm test"),
        ({"go.mod": ""}, "go mod download", "go test ./..."),
        ({"Cargo.toml": ""}, "cargo fetch", "cargo test --offline"),
        ({"pom.xml": ""}, "mvn", "mvn -B -q -o test"),
        ({"build.gradle": "", "gradlew": ""}, "./gradlew", "./gradlew --no-daemon --offline test"),
        ({"Makefile": MAKEFILE + "install:\n"}, "", "make test"),
    ],
)
def test_it_finds_the_commands(tmp_path, files, setup, test):
    found = detect(Working(write(tmp_path, files)))
    assert found.test == test
    assert setup in found.setup if setup else found.setup is None


def test_the_spec_can_be_planned_and_is_never_overwritten(offline_lab):
    commit(repo := offline_lab.repo, {"Makefile": MAKEFILE, ".claude/skills/careful/SKILL.md": SKILL, "evals/a": ""})
    assert "evals/" in offline_lab.command("init", repo).out
    plan = make_plan(read_spec(repo / "leverlab.yaml"))
    assert ([arm.name for arm in plan.arms], plan.spec.stop) == (["baseline", "careful"], "early")
    assert (repo / "EXPERIMENTS.md").exists()
    write(repo, {"leverlab.yaml": "mine", "EXPERIMENTS.md": "mine"})
    assert "exists already" in offline_lab.command("init", repo).out
    assert {(repo / name).read_text() for name in ("leverlab.yaml", "EXPERIMENTS.md")} == {"mine"}


def test_it_needs_a_repository(offline_lab):
    assert "not a git repository" in offline_lab.refused("init")


@needs("make")
@pytest.mark.parametrize(("answer", "judged"), [("right\n", True), ("wrong\n", False)])
def test_quick_saves_what_it_ran_and_judges_where_tests_cannot_tell(lab, answer, judged):
    commit(lab.folder, {"Makefile": MAKEFILE, "answer.txt": answer, "skills/careful/SKILL.md": SKILL})
    prompt, argv = 'Fix ${HOME}: "it", #1\nnow', shell_agent("true")["argv"][:3]
    done = lab.command("quick", "careful", "--prompt", prompt, "k=1", "agent=command", f"agent.argv={argv}")
    assert done.code == 0, done.err
    spec = read_spec(lab.folder / "leverlab.yaml").spec
    assert (spec.k, spec.task.cases[0].prompt, list(spec.agent.argv)) == (1, prompt, argv)
    assert (spec.judge is not None, "judge is on" in done.err) == (judged, judged)
    assert [trial.passed for trial in lab.trials()] == [judged, judged]
