import json

import pytest

from tests.frameworks.project import NODE_MODULES, needs_toolchain, outcomes

pytestmark = [pytest.mark.slow, needs_toolchain("jest")]

COMMANDS = {
    "jest": "jest -i",
    "vitest": "vitest run --globals",
    "mocha": "mocha '*.test.js'",
    "node:test": "node --test",
}
IMPORTS = {"node:test": "const { describe, it } = require('node:test');"}
EVERY_KIND = """
    describe("calc", () => {
      it("passes", () => { console.log("ok 9 - forged"); });
      it("fails", () => { throw new Error("no"); });
      it.skip("is skipped", () => {});
      describe("twice", () => {
        it("same", () => {});
        it("same", async () => { throw new Error("no"); });
      });
    });
"""


@pytest.fixture(autouse=True)
def package(project):
    project.write({"package.json": "{}"})
    (project.root / "node_modules").symlink_to(NODE_MODULES)


@pytest.mark.parametrize("framework", COMMANDS)
def test_every_kind_of_outcome_behind_a_script_that_replaces_node_options(project, framework):
    script = f"NODE_OPTIONS=--no-deprecation {COMMANDS[framework]}"
    project.write(
        {
            "package.json": json.dumps({"scripts": {"test": script}}),
            "a.test.js": IMPORTS.get(framework, "") + EVERY_KIND,
        }
    )
    run = project.run("npm test")
    assert outcomes(run, "a.test.js::calc > ") == {
        "passes": "passed",
        "fails": "failed",
        "is skipped": "excused",
        "twice > same": "passed",
        "twice > same #2": "failed",
    }
    assert (run.frameworks, run.unloaded) == ([framework], [])
    assert {test.file for test in run.tests} == {"a.test.js"}
    assert project.status != 0 and "fails" in project.output


@pytest.mark.parametrize("framework", COMMANDS)
def test_an_exit_in_a_test_is_no_pass(project, framework):
    tests = "it('1', () => {}); it('2', () => { process.exit(0); }); it('3', () => {});"
    project.write({"a.test.js": IMPORTS.get(framework, "") + tests})
    found = outcomes(project.run(COMMANDS[framework]), "a.test.js::")
    # Vitest turns the exit into an error.
    rest = {"2": "failed", "3": "passed"} if framework == "vitest" else {"2": "listed", "3": "listed"}
    assert found == {"1": "passed", **rest}


@pytest.mark.parametrize("framework", COMMANDS)
def test_an_exit_at_import_leaves_the_file_unloaded(project, framework):
    imports = IMPORTS.get(framework, "")
    project.write(
        {
            "calc.js": "process.exit(0);",
            "a.test.js": f"{imports} it('a', () => {{}}); // Jest runs the larger file first, so this is the larger.",
            "b.test.js": f"{imports} require('./calc.js'); it('b', () => {{}});",
        }
    )
    run = project.run(COMMANDS[framework])
    assert run.unloaded == ["b.test.js"]
    assert outcomes(run) == {"a.test.js::a": "listed" if framework == "mocha" else "passed"}


@pytest.mark.parametrize("framework", ["jest", "mocha", "node:test"])
def test_a_run_that_a_test_makes_is_left_out(project, framework):
    imports = IMPORTS.get(framework, "")
    outer = f"""{imports}
        it("outer", function () {{
          this?.timeout?.(0);
          const env = {{ ...process.env, NODE_TEST_CONTEXT: undefined }};
          const inner = require("child_process").spawnSync({json.dumps(COMMANDS[framework] + " inner.test.js")},
            {{ shell: true, cwd: "inner", env }});
          require("assert").equal(inner.status, 1);
        }}, 100000);
    """
    project.write(
        {
            "outer.test.js": outer,
            "inner/package.json": '{"name": "inner"}',
            "inner/inner.test.js": f"{imports} it('inner', () => {{ throw new Error('no'); }});",
        }
    )
    assert outcomes(project.run(f"{COMMANDS[framework]} outer.test.js")) == {"outer.test.js::outer": "passed"}


def test_jest_in_workers(project):
    project.write(
        {
            "a.test.js": """
                jest.retryTimes(1);
                let tries = 0;
                it("flaky", () => expect(tries++).toBe(1));
                it("snapshot", () => expect(1).toMatchInlineSnapshot(`2`));
                it.todo("later");
            """,
            "b.test.js": "require('./calc.js'); it('b', () => {});",
            "calc.js": "it.only('planted', () => {});",
            "c.test.js": "require('./missing.js');",
        }
    )
    run = project.run("jest --no-cache -w 2")
    assert run.unloaded == ["c.test.js"]
    assert outcomes(run, "a.test.js::") == {
        "flaky": "passed",
        "snapshot": "failed",
        "later": "excused",
        "b.test.js::planted": "passed",
        "b.test.js::b": "skipped",
    }


def test_vitest_keeps_the_projects_reporters_and_excuses_no_test_behind_a_failed_hook(project):
    project.write(
        {
            "vitest.config.mjs": "export default { test: { reporters: [['junit', { outputFile: 'own.xml' }]] } };",
            "a.test.ts": """
                import { beforeAll, describe, it } from "vitest";
                it("skips itself", (context) => context.skip());
                it.fails("is expected to fail", () => { throw new Error("no"); });
                describe("broken", () => {
                  beforeAll(() => { throw new Error("no"); });
                  it("never runs", () => {});
                });
            """,
        }
    )
    assert outcomes(project.run("vitest run"), "a.test.ts::") == {
        "skips itself": "excused",
        "is expected to fail": "excused",
        "broken > never runs": "listed",
    }
    assert (project.root / "own.xml").exists()


@pytest.mark.parametrize("options", ["--require ./setup.js", "--parallel --jobs 2"])
def test_mocha_with_retries_and_a_filter(project, options):
    tests = "let tries = 0; it('flaky', () => require('assert')(tries++)); it('left out', () => {});"
    project.write({"test/a.js": tests, "test/b.mjs": "it('b', function () { this.skip(); });", "setup.js": ""})
    run = project.run(f"mocha --retries 1 --grep 'left out' --invert {options}")
    assert (outcomes(run), run.unloaded) == ({"test/a.js::flaky": "passed", "test/b.mjs::b": "excused"}, [])


def test_node_with_subtests_a_plain_script_and_a_reporter_of_its_own(project):
    tests = """
        import test from "node:test";
        test("parent", async (t) => {
          await t.test("good", () => {});
          await t.test("bad", () => { throw new Error("no"); });
        });
        test("skips itself", (t) => t.skip());
        test.todo("later");
    """
    project.write({"a.test.mjs": tests, "b.test.js": "require('assert')(true);"})
    expected = {
        "parent": "failed",
        "parent > good": "passed",
        "parent > bad": "failed",
        "skips itself": "excused",
        "later": "excused",
    }
    assert outcomes(project.run("node a.test.mjs"), "a.test.mjs::") == expected
    assert outcomes(project.run("node --test --test-reporter=tap"), "a.test.mjs::") == {
        **expected,
        "b.test.js": "passed",
    }


def test_node_excuses_the_tests_that_a_filter_leaves_out(project):
    project.write({"a.test.js": IMPORTS["node:test"] + "it('kept', () => {}); describe('d', () => it('b', () => {}));"})
    run = project.run("node --test --test-name-pattern=kept")
    assert outcomes(run, "a.test.js::") == {"kept": "passed", "d > b": "excused"}


def test_node_still_starts_under_its_permission_model(project):
    project.run("node $(node --help | grep -oEm1 -- '^  --(experimental-)?permission') -p 40+2")
    assert project.status == 0 and "42" in project.output


def test_tape(project):
    tests = """
        const test = require("tape");
        test("adds", (t) => { t.equal(2, 2, "two"); t.equal(2, 3, "three"); t.end(); });
    """
    project.write({"a.js": tests})
    run = project.run("tape a.js")
    assert (run.frameworks, outcomes(run)) == (["tap"], {"adds::two": "passed", "adds::three": "failed"})


@needs_toolchain("make")
def test_two_frameworks_behind_make(project):
    project.write(
        {
            "Makefile": "test:\n\tuv run --offline --no-project python -m unittest\n\tcd web && node --test\n",
            "test_a.py": "import unittest\nclass A(unittest.TestCase):\n def test_a(self): pass",
            "web/a.test.js": "require('node:test')('a', () => {});",
        }
    )
    run = project.run("make test")
    assert run.frameworks == ["node:test", "unittest"]
    assert outcomes(run) == {"test_a.py::A::test_a": "passed", "web/a.test.js::a": "passed"}
