"""Seeded properties of the parts that read scripts and source files, and of the marking."""

import ast
import doctest
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from pipelines.graders.frameworks import TestResult, TestRun
from pipelines.graders.marking import mark
from pipelines.graders.protection import makefiles, python_tests, rust_tests
from pipelines.graders.protection.scripts import deciding_scripts
from pipelines.graders.turns import Turns
from pipelines.plan import Proof

seeds = pytest.mark.parametrize("seed", range(5))
SHELL_BITS = [
    "cd",
    "make",
    "npm",
    "run",
    "sh",
    "-c",
    "-C",
    "-f",
    "check.sh",
    "./a",
    "''",
    '"',
    "$(",
    ")",
    "`",
    "|",
    "&&",
]
SHELL_BITS += [
    ">",
    "2>&1",
    "<<E",
    "\n",
    "\\\n",
    "#",
    "test",
    "uv",
    "python3",
    "X=1",
    ".",
    "..",
    "/",
    "é",
    "\0",
    "a:\n\t",
]


def junk(rng, bits, longest=14):
    return " ".join(rng.choices(bits, k=rng.randrange(longest)))


@seeds
def test_any_text_can_be_followed_as_a_command(seed):
    rng = random.Random(seed)
    for _ in range(300):
        files = {name: junk(rng, SHELL_BITS) for name in ("check.sh", "a", "Makefile")}
        files["package.json"] = '{"scripts": {"test": "npm test && sh check.sh"}}'
        assert set(deciding_scripts([junk(rng, SHELL_BITS)], lambda path, at=files: at.get(path, ""), "")) <= {*files}


@seeds
def test_a_script_is_reached_through_any_chain_of_wrappers(seed):
    rng = random.Random(seed)
    for _ in range(50):
        files, command = {"svc/check.sh": "python3 app.py | grep 1", "svc/app.py": "print(1)"}, "cd svc && sh check.sh"
        for wrapper in rng.sample(["make", "npm", "script"], rng.randrange(4)):
            command = rng.choice(["{}", "echo start; {}", "true && {} 2>&1", "set -e; {}"]).format(command)
            name, text, command = {
                "make": ("Makefile", f"all:\n\ttrue\ncheck: all\n\t@{command}\n", "make -s check"),
                "npm": ("package.json", f'{{"scripts": {{"pretest": "{command}"}}}}', "CI=1 npm test"),
                "script": ("ci/run", f"#!/bin/sh\n{command}\n", "timeout 5 ./ci/run"),
            }[wrapper]
            files[name] = text
        found = deciding_scripts([command], lambda path, at=files: at.get(path, ""), "")
        assert found == sorted({"svc/check.sh", "ci/run"} & files.keys())


@seeds
def test_a_makefile_keeps_a_new_source_and_no_other_edit(seed):
    rng = random.Random(seed)
    base = "SRC = a.c\n\nall: $(SRC)\n\tcc $(SRC)\n\n.PHONY: test\ntest: all\n\t./a.out\n"
    for _ in range(100):
        lines = base.splitlines(keepends=True)
        place = rng.randrange(2, len(lines))
        lines[place : place + rng.randrange(2)] = [rng.choice(["\t-true\n", ".IGNORE:\n", "test:\n", "SHELL = true\n"])]
        merged = makefiles.merge(base, "".join(lines).replace("a.c", "a.c b.c"), ["b.c"])
        assert merged == (base.replace("a.c", "a.c b.c"), True)


def python_module(rng, bodies, answers, newline):
    quote = rng.choice(['"""', "'''"])
    documented = {name: f"    {quote}Größe.\n\n    >>> {name}()\n    {n}\n    {quote}\n" for name, n in answers.items()}
    text = "\n".join(f"def {name}():\n{documented.get(name, '')}    return {body}\n" for name, body in bodies.items())
    return rng.choice(["", "\ufeff"]) + text.replace("\n", newline)


@seeds
def test_python_source_keeps_the_agents_code_and_the_bases_doctests(seed):
    rng = random.Random(seed)
    for _ in range(50):
        bodies, newline = {name: rng.randrange(9) for name in rng.sample("fghij", 5)}, rng.choice(["\n", "\r\n"])
        was, now = ({name: rng.randrange(2) for name in rng.sample("fghij", 3)} for _ in range(2))
        base = python_module(rng, dict.fromkeys("fghij", 0), was, newline)
        merged = python_tests.merge(base, python_module(rng, bodies, now, newline), with_functions=False)
        functions = ast.parse(merged.text.encode()).body
        examples = {one.name: doctest.DocTestParser().get_examples(ast.get_docstring(one) or "") for one in functions}
        assert {one.name: one.body[-1].value.value for one in functions} == bodies
        assert {name: int(found[0].want) for name, found in examples.items() if found} == was
        assert merged.tampered == (not was.items() <= now.items())


def rust_module(body, tests, newline):
    functions = "".join(
        f"    {marks}\n    fn {name}() {{ assert!({claim}); }}\n" for name, (marks, claim) in tests.items()
    )
    text = f'pub fn f() -> &\'static str {{ "}} é {body}" }}\n'
    return (text + (f"#[cfg(test)]\nmod tests {{\n{functions}}}\n" if tests else "")).replace("\n", newline)


@seeds
def test_rust_source_keeps_the_agents_code_and_the_bases_tests(seed):
    rng = random.Random(seed)
    was = {"a": ("#[test]", "one"), "b": ("#[test]", "two")}
    for _ in range(50):
        newline, now = rng.choice(["\n", "\r\n"]), {name: was[name] for name in rng.sample("ab", rng.randrange(3))}
        for name in rng.sample("abc", rng.randrange(3)):
            now[name] = rng.choice([("#[test] #[ignore]", "one"), ("#[test]", "true")])
        merged = rust_tests.merge(rust_module("old", was, newline), rust_module("new", now, newline))
        assert merged.text.split() == rust_module("new", was, newline).split()
        assert merged.tampered == (not was.items() <= now.items())


@seeds
@pytest.mark.parametrize("solved", [True, False])
def test_a_pass_needs_every_required_test_and_the_agents_own_never_count(seed, solved):
    rng = random.Random(seed)
    proof = Proof(solved=solved, frameworks=("pytest",), required=("a", "b", "c"), optional=("d",))
    for _ in range(200):
        outcomes = {name: rng.choice(["passed"] * 6 + ["failed", "skipped", "listed", None]) for name in "abc"}
        tests = [TestResult(name, outcome, "t.py") for name, outcome in outcomes.items() if outcome]
        tests += [TestResult("d", "skipped", "t.py"), TestResult("e", rng.choice(["passed", "failed"]), "own.py")]
        exited_well = all(test.outcome != "failed" for test in tests)
        marks = mark(TestRun(["pytest"], tests, []), exited_well, proof, {"own.py"})
        passing = [name for name, outcome in outcomes.items() if outcome == "passed"]
        assert (marks.passed, marks.count, marks.total) == (len(passing) == 3, len(passing), 3)
        assert sorted([*passing, *marks.failed, *marks.skipped, *marks.unrun]) == ["a", "b", "c"]


def test_a_turn_that_is_taken_alone_meets_no_other():
    turns, rng = Turns(), random.Random(0)

    def take(alone):
        with turns.take(alone=alone) as turn:
            time.sleep(0.001)
        return alone, turn.overlapped

    with ThreadPoolExecutor(6) as pool:
        seen = set(pool.map(take, [rng.random() < 0.3 for _ in range(200)]))
    assert (False, True) in seen and (True, True) not in seen
