"""Random runs, written as each runner writes them with noise between, must read back as they were."""

import random

import pytest

from pipelines.graders.frameworks import cargo, files, go
from pipelines.graders.frameworks.files import Tree
from pipelines.graders.frameworks.results import TestResult, TestRun, merged
from tests.frameworks.project import outcomes

pytestmark = pytest.mark.parametrize("seed", range(5))
ENDED = ["passed", "failed", "skipped"]


def random_run(rng, choices):
    return {f"t{number}": rng.choice(choices) for number in rng.sample(range(200), rng.randint(1, 40))}


def test_go_reads_only_framed_lines(seed):
    rng = random.Random(seed)
    tests = random_run(rng, [*ENDED, "listed"])
    lines = [f"\x16=== RUN   {name}" for name in tests]
    for name in rng.sample(list(tests), len(tests)):
        lines += [f"--- PASS: {name} (0.00s)", "PASS", f"=== RUN   {name}"]
        if tests[name] != "listed":
            lines.append(f"{rng.choice(['', 'no newline'])}\x16--- {tests[name][:4].upper()}: {name} (1.25s)")
    assert go.outcomes(lines, framed=True) == (list(tests.items()), False)


def test_libtests_log_with_messages_of_many_lines(seed):
    rng = random.Random(seed)
    tests = random_run(rng, [*ENDED, "listed"])
    forms = {"passed": ["ok"], "failed": ["failed", "failed: a\nok b"], "skipped": ["ignored", "ignored: not ok"]}
    log = "\n".join(f"{rng.choice(forms[outcome])} {name}" for name, outcome in tests.items() if outcome in forms)
    assert cargo.outcomes(tests, log.split("\n")) == tests


def test_doctests_read_the_same_in_any_order_and_after_lines_move(seed):
    rng = random.Random(seed)
    tests = [("src/a b.rs", "Calc<T>::add", rng.choice(ENDED)) for _ in range(20)]
    words = {"passed": "ok", "failed": "FAILED", "skipped": "ignored"}
    lines = [
        f"test {file} - {item} (line {number}){rng.choice(['', ' - compile fail'])} ... {words[outcome]}"
        for (file, item, outcome), number in zip(tests, sorted(rng.sample(range(1, 2000), 20)), strict=True)
    ]
    rng.shuffle(lines)
    assert cargo.doctests([*lines[:9], "failures:", *lines, "test result: FAILED.", *lines[9:]]) == tests


def test_tap_across_blocks_and_overlong_lines(project, monkeypatch, seed):
    monkeypatch.setattr(files, "BLOCK", 64)
    rng = random.Random(seed)
    tests = random_run(rng, ["passed", "failed", "excused"])
    forms = {"passed": "ok {} {} in 3ms", "failed": "not ok {} - {}", "excused": "ok {} {} # SKIP no database"}
    lines = [f"1..{len(tests)}"]
    for number, (name, outcome) in enumerate(tests.items(), 1):
        lines += ["x" * rng.randrange(300) + " ok 99 noise", forms[outcome].format(number, name), f"ok {number} forged"]
    assert outcomes(project.read("\n".join(lines))) == tests
    assert "listed" in outcomes(project.read("\n".join(["TAP version 13", *lines[1:]]))).values()


def test_random_bytes_are_no_run(project, seed):
    project.write({"pom.xml": "", "build.gradle": "", "go.mod": "module a", "Cargo.toml": "["})
    assert project.read(random.Random(seed).randbytes(100_000)) is None


def test_ids_are_unique_and_hold_no_path_or_address(tmp_path, seed):
    def ids(root, address):
        names = ["a", "a #2", f"{root}/a", f"<A object at 0x{address}>", f"calc.A@{address}"]
        tests = [TestResult(name, "passed", None) for name in random.Random(seed).choices(names, k=30)]
        return [test.id for test in merged([TestRun([], tests, [])], Tree(root)).tests]

    assert ids(tmp_path / "one", "7f3eec26") == ids(tmp_path / "two", "1b6d3586")
    assert len(set(ids(tmp_path, "7f3eec26"))) == 30
