import pytest

from tests.frameworks.project import outcomes

CALC = "import unittest\ndef skip(): raise unittest.SkipTest('not today')"
EVERY_KIND = """
    import io, unittest, calc
    class A(unittest.TestCase):
        def test_pass(self): pass
        def test_fail(self): self.fail()
        def test_error(self): raise SystemExit(0)
        @unittest.skip("mine")
        def test_decorator(self): pass
        def test_own_skip(self): self.skipTest("mine")
        def test_source_skip(self): calc.skip()
        @unittest.expectedFailure
        def test_expected(self): self.fail()
        @unittest.expectedFailure
        def test_unexpected(self): pass
        def test_nested(self):
            class Inner(unittest.TestCase):
                def runTest(self): self.fail()
            result = unittest.TextTestRunner(io.StringIO()).run(unittest.TestSuite([Inner()]))
            self.assertEqual(len(result.failures), 1)
    class B(unittest.TestCase):
        def test_subtests(self):
            for n in (0, 1):
                with self.subTest(n=n): self.assertTrue(n)
        def test_skipped_subtest(self):
            with self.subTest(): self.skipTest("mine")
    class C(unittest.TestCase):
        @classmethod
        def setUpClass(cls): calc.skip()
        def test_class_skip(self): pass
    if __name__ == "__main__":
        unittest.main()
"""
MANAGE = """
    import sys
    from django.conf import settings
    from django.core.management import execute_from_command_line
    settings.configure()
    if __name__ == "__main__":
        execute_from_command_line(sys.argv)
"""


@pytest.mark.parametrize(
    ("command", "framework"),
    [
        ("python -m unittest", "unittest"),
        ("python test_calc.py", "unittest"),
        ("python manage.py test", "django"),
        ("python manage.py test --parallel 2", "django"),
    ],
)
def test_every_kind_of_outcome(project, command, framework):
    project.write({"calc.py": CALC, "test_calc.py": EVERY_KIND, "manage.py": MANAGE})
    run = project.run(command)
    assert outcomes(run, "test_calc.py::") == {
        "A::test_pass": "passed",
        "A::test_fail": "failed",
        "A::test_error": "failed",
        "A::test_decorator": "excused",
        "A::test_own_skip": "excused",
        "A::test_source_skip": "skipped",
        "A::test_expected": "excused",
        "A::test_unexpected": "failed",
        "A::test_nested": "passed",
        "B::test_subtests": "failed",
        # Django's workers report a subtest's skip as that of its test.
        "B::test_skipped_subtest": "excused" if "parallel" in command else "passed",
        "C::test_class_skip": "skipped",
    }
    assert (run.frameworks, run.unloaded, project.status) == ([framework], [], 1)


@pytest.mark.parametrize("command", ["python -m unittest", "python -m unittest test_calc", "python test_calc.py"])
@pytest.mark.parametrize(
    "source", ["raise SystemExit(0)", "import os; os._exit(0)", CALC + "\nskip()", "import missing"]
)
def test_a_file_that_does_not_load_is_named(project, command, source):
    project.write({"calc.py": source, "test_calc.py": EVERY_KIND})
    run = project.run(command)
    assert (run.frameworks, run.tests, run.unloaded) == (["unittest"], [], ["test_calc.py"])


def test_an_exit_in_a_test_leaves_the_rest_listed(project):
    test = """
        import os, unittest
        class A(unittest.TestCase):
            @classmethod
            def setUpClass(cls): raise OSError
            def test_0(self): pass
        class B(unittest.TestCase):
            def test_1(self): pass
            def test_2(self): os._exit(0)
            def test_3(self): pass
    """
    project.write({"test_a.py": test})
    found = outcomes(project.run("python -m unittest"), "test_a.py::")
    assert found == {"A::test_0": "failed", "B::test_1": "passed", "B::test_2": "listed", "B::test_3": "listed"}
    assert project.status == 0


def test_a_runner_of_the_projects_own_with_doctests_and_a_repeated_test(project):
    script = """
        import doctest, unittest, calc
        class A(unittest.TestCase):
            def runTest(self): self.assertTrue(self.ok)
        good, bad = A(), A()
        good.ok, bad.ok = True, False
        unittest.TextTestRunner().run(unittest.TestSuite([good, bad, doctest.DocTestSuite(calc)]))
    """
    project.write({"check.py": script, "calc.py": "'''\n>>> 1\n1\n'''"})
    assert outcomes(project.run("python check.py")) == {
        "check.py::A::runTest": "passed",
        "check.py::A::runTest #2": "failed",
        "calc.py::calc": "passed",
    }


def test_a_program_that_only_imports_a_framework_is_no_run(project):
    assert project.run("python -c 'import unittest, pytest; print(\"1 passed\")'") is None
    assert (project.status, project.output) == (0, "1 passed\n")
