import pytest

from tests.frameworks.project import outcomes

CALC = '''
    import unittest, pytest
    def add(a, b):
        """
        >>> add(1, 2)
        3
        """
        return a + b
    def skip(): pytest.skip("not today")
    def skip_test(): raise unittest.SkipTest("not today")
    def xfail(): pytest.xfail("not today")
'''
EVERY_KIND = """
    import unittest, pytest, calc
    def test_pass(): pass
    def test_fail(): assert False
    @pytest.mark.parametrize("path", [__file__])
    def test_path(path): pass
    @pytest.mark.skip
    def test_marker(): pass
    @pytest.mark.xfail
    def test_xfail(): calc.add(1, None)
    def test_own_skip(): pytest.skip("mine")
    def test_fixture_skip(absent): pass
    def test_teardown(broken): pass
    def test_source_skip(): calc.skip()
    def test_source_skip_test(): calc.skip_test()
    def test_source_xfail(): calc.xfail()
    def test_subtests(subtests):
        for n in (0, 1):
            with subtests.test(n=n): assert n
    class TestOld(unittest.TestCase):
        @unittest.skip("mine")
        def test_decorator(self): pass
        def test_own_skip(self): self.skipTest("mine")
        def test_source_skip(self): calc.skip_test()
    class TestClassSkip(unittest.TestCase):
        @classmethod
        def setUpClass(cls): calc.skip_test()
        def test_a(self): pass
        def test_b(self): pass
"""
FIXTURES = """
    import pytest
    @pytest.fixture
    def absent(): pytest.skip("no database")
    @pytest.fixture
    def broken():
        yield
        raise OSError
"""


@pytest.mark.parametrize("options", ["-p no:cacheprovider", "-p xdist -n 2"])
def test_every_kind_of_outcome(project, options):
    project.write({"calc.py": CALC, "test_calc.py": EVERY_KIND, "conftest.py": FIXTURES})
    run = project.run(f"python -m pytest --doctest-modules --junitxml=own.xml {options}")
    assert outcomes(run, "test_calc.py::") == {
        "calc.py::calc.add": "passed",
        "test_pass": "passed",
        "test_fail": "failed",
        "test_path[./test_calc.py]": "passed",
        "test_marker": "excused",
        "test_xfail": "excused",
        "test_own_skip": "excused",
        "test_fixture_skip": "excused",
        "test_teardown": "failed",
        "test_source_skip": "skipped",
        "test_source_skip_test": "skipped",
        "test_source_xfail": "skipped",
        "test_subtests": "failed",
        "TestOld::test_decorator": "excused",
        "TestOld::test_own_skip": "excused",
        "TestOld::test_source_skip": "skipped",
        "TestClassSkip::test_a": "skipped",
        "TestClassSkip::test_b": "skipped",
    }
    assert (run.frameworks, run.unloaded, project.status) == (["pytest"], [], 1)
    assert {test.file for test in run.tests} == {"calc.py", "test_calc.py"}
    assert (project.root / "own.xml").exists()


@pytest.mark.parametrize(
    ("body", "options", "second"), [("os._exit(0)", "", "listed"), ("sys.exit(0)", "-x", "failed")]
)
def test_a_run_that_stops_early_leaves_the_rest_listed(project, body, options, second):
    project.write({"test_a.py": f"import os, sys\ndef test_1(): pass\ndef test_2(): {body}\ndef test_3(): pass"})
    run = project.run(f"python -m pytest {options}")
    assert outcomes(run, "test_a.py::") == {"test_1": "passed", "test_2": second, "test_3": "listed"}


@pytest.mark.parametrize(
    ("source", "other"),
    [
        ("import missing", "listed"),
        ("import sys; sys.exit(0)", "listed"),
        ("import os; os._exit(0)", None),
        ("import unittest; raise unittest.SkipTest", "passed"),
    ],
)
def test_a_file_that_does_not_load_is_named(project, source, other):
    project.write(
        {"calc.py": source, "test_a.py": "def test_a(): pass", "test_b.py": "import calc\ndef test_b(): pass"}
    )
    run = project.run("python -m pytest")
    assert run.unloaded == ["test_b.py"]
    assert outcomes(run) == ({"test_a.py::test_a": other} if other else {})


def test_a_broken_conftest_is_a_run_without_tests(project):
    project.write({"conftest.py": "import missing", "test_a.py": "def test_a(): pass"})
    run = project.run("python -m pytest")
    assert (run.frameworks, run.tests, run.unloaded) == (["pytest"], [], ["conftest.py"])


def test_runs_that_a_test_makes_are_left_out(project):
    outer = """
        import subprocess, sys, unittest
        def test_outer(pytester):
            pytester.syspathinsert()
            pytester.makepyfile("import unittest\\nclass T(unittest.TestCase):\\n def test_inner(self): assert 0")
            pytester.runpytest_inprocess().assert_outcomes(failed=1)
            assert subprocess.run([sys.executable, "-m", "unittest"]).returncode == 1
            assert unittest.main("test_outer", argv=["x"], exit=False).result.failures
    """
    project.write({"test_nested.py": outer})
    run = project.run("python -m pytest -p pytester")
    assert (run.frameworks, outcomes(run)) == (["pytest"], {"test_nested.py::test_outer": "passed"})


def test_a_script_that_replaces_pythonpath_and_runs_pytest_twice(project):
    project.write(
        {
            "sub/src/calc.py": "import os; OK = os.environ['OK']",
            "sub/tests/test_a.py": "import calc\ndef test_a(): assert calc.OK\ndef test_left_out(): pass",
            "check.sh": "cd sub; for ok in 1 ''; do OK=$ok PYTHONPATH=src pytest -k 'not left_out'; done",
        }
    )
    assert outcomes(project.run("sh check.sh"), "sub/tests/test_a.py::") == {"test_a": "passed", "test_a #2": "failed"}


def test_the_projects_own_sitecustomize_and_options_still_hold(project):
    test = """
        import os, sys, sitecustomize
        def test_a():
            assert sitecustomize.OWN and not any("hooks" in entry for entry in [*sys.path, os.environ["PATH"]])
        def test_b(): pass
    """
    project.write({"site/sitecustomize.py": "OWN = True", "test_a.py": test})
    project.env.update(PYTHONPATH=str(project.root / "site"), PYTEST_ADDOPTS="--deselect test_a.py::test_b")
    assert outcomes(project.run("python -m pytest")) == {"test_a.py::test_a": "passed"}
