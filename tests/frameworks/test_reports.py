"""JUnit XML of an unknown runner, and records that are not what they should be."""

import os
import random
import time

import pytest

from pipelines.graders.frameworks import read_run
from tests.frameworks.project import outcomes

REPORT = """<testsuites><testsuite name="calc" file="spec/calc.rb">
    <testcase name="adds"/><testcase name="adds"><error/></testcase>
    <testsuite name="inner"><testcase name="later"><skipped/></testcase></testsuite>
</testsuite></testsuites>"""


def test_a_glob_names_the_reports(project):
    project.write({"out/a/b/r.xml": REPORT, "other/r.xml": REPORT, "spec/calc.rb": "# a test"})
    (project.root / "out/loop").symlink_to(project.root)
    run = project.read(test_report="out/**/*.xml")
    assert outcomes(run) == {"calc::adds": "passed", "calc::adds #2": "failed", "inner::later": "excused"}
    assert (run.frameworks, run.tests[0].file) == (["junit"], "spec/calc.rb")
    assert project.read(test_report="*.xml").tests == []
    assert project.read(test_report="out/**/*.xml", started=time.time_ns()).tests == []


@pytest.mark.parametrize("pattern", ["link.xml", "linked/r.xml", "*/r.xml", "fifo.xml", "../elsewhere/r.xml"])
def test_links_and_fifos_are_no_reports(project, pattern):
    project.write({"../elsewhere/r.xml": REPORT})
    (project.root / "link.xml").symlink_to(project.parent / "elsewhere/r.xml")
    (project.root / "linked").symlink_to(project.parent / "elsewhere")
    os.mkfifo(project.root / "fifo.xml")
    assert project.read(test_report=pattern).tests == []


def test_a_report_cut_short_keeps_its_whole_cases(project):
    whole = outcomes(read_report(project, REPORT))
    for length in range(len(REPORT)):
        assert outcomes(read_report(project, REPORT[:length])).items() <= whole.items()


def test_a_report_that_cannot_be_read_has_no_tests(project):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    bomb = f'<!DOCTYPE t [<!ENTITY e0 "x">{entities}]><testcase name="&e10;"/>'
    for text in ["\0", '<?xml version="1.0" encoding="nonsense"?><testcase/>', bomb]:
        assert read_report(project, text).tests == []


def read_report(project, text):
    project.write({"r.xml": text})
    return project.read(test_report="r.xml")


@pytest.mark.parametrize("name", ["journal", "go.index", "cargo.index", "rustdoc.index"])
def test_a_fifo_among_the_records_is_ignored(project, name):
    assert project.run(f'mkfifo "$LEVERLAB_RECORDS/{name}"') is None
    assert (project.folder / name).is_fifo()


def test_damage_to_the_journal_loses_only_its_own_lines(project):
    project.write({"test_a.py": "import unittest\nclass A(unittest.TestCase):\n def test_a(self): pass"})
    run = project.run("python -m unittest")
    with (project.folder / "journal").open("ab") as journal:
        journal.write(b'{"type": "test"}\n' + b'{"a":' * 100_000 + b"\n" + random.Random(0).randbytes(10_000))
    assert read_run(project.folder, project.root, project.log, 0) == run
    assert len(run.tests) == 1
