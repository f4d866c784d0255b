"""A real build takes over ten seconds, so these hold the shapes that Surefire 2.22.3 and Gradle 9.3.1 wrote."""

import time

import pytest

from tests.frameworks.project import outcomes

SOURCE = """
    package calc;
    import org.junit.*;
    public class CalcTest {
      @Test public void passes() {}
      @Test public void fails() { Assert.fail("no"); }
      @Ignore @Test public void ignored() {}
      @Test public void sourceSkip() { Calc.skip(); }
    }
"""
SUREFIRE = """
    <?xml version="1.0" encoding="UTF-8"?>
    <testsuite name="calc.CalcTest" time="0.001" tests="4" errors="0" skipped="2" failures="1">
      <properties>
      </properties>
      <testcase name="sourceSkip" classname="calc.CalcTest" time="0">
        <skipped message="no"/>
      </testcase>
      <testcase name="passes" classname="calc.CalcTest" time="0"/>
      <testcase name="fails" classname="calc.CalcTest" time="0">
        <failure message="no" type="java.lang.AssertionError">java.lang.AssertionError: no
    \tat calc.CalcTest.fails(CalcTest.java:5)
    </failure>
      </testcase>
      <testcase name="ignored" classname="calc.CalcTest" time="0">
        <skipped/>
      </testcase>
    </testsuite>
"""
GRADLE = """
    <?xml version="1.0" encoding="UTF-8"?>
    <testsuite name="calc.CalcTest" tests="4" skipped="2" failures="1" errors="0" time="0.093">
      <properties/>
      <testcase name="sourceSkip" classname="calc.CalcTest" time="0.041">
        <skipped type="org.junit.AssumptionViolatedException">org.junit.AssumptionViolatedException: no
    \tat calc.Calc.skip(Calc.java:3)
    \tat calc.CalcTest.sourceSkip(CalcTest.java:8)
    </skipped>
      </testcase>
      <testcase name="passes" classname="calc.CalcTest" time="0.0"/>
      <testcase name="fails" classname="calc.CalcTest" time="0.001">
        <failure message="java.lang.AssertionError: no" type="java.lang.AssertionError">java.lang.AssertionError: no
    </failure>
      </testcase>
      <testcase name="ignored" classname="calc.CalcTest" time="0.0">
        <skipped/>
      </testcase>
      <system-out><![CDATA[]]></system-out>
    </testsuite>
"""
FILE = "core/src/test/java/calc/CalcTest.java"
BUILDS = {
    "maven": {"core/pom.xml": "", "core/target/surefire-reports/TEST-calc.CalcTest.xml": SUREFIRE},
    "gradle": {"settings.gradle": "", "core/build/test-results/test/TEST-calc.CalcTest.xml": GRADLE},
}


@pytest.mark.parametrize("framework", BUILDS)
def test_every_kind_of_outcome(project, framework):
    project.write({**BUILDS[framework], FILE: SOURCE, FILE.replace("core", "api"): SOURCE})
    run = project.read()
    found = outcomes(run, "core::calc.CalcTest::")
    assert found == {"passes": "passed", "fails": "failed", "ignored": "excused", "sourceSkip": "skipped"}
    assert (run.frameworks, {test.file for test in run.tests}) == ([framework], {FILE})
    assert project.read(started=time.time_ns()) is None


def test_the_test_that_ended_gradles_jvm_is_not_excused(project):
    project.write({**BUILDS["gradle"], FILE: SOURCE})
    report = project.root / "core/build/test-results/test/TEST-calc.CalcTest.xml"
    report.write_text('<testsuite><testcase name="passes" classname="calc.CalcTest"><skipped/></testcase></testsuite>')
    assert outcomes(project.read()) == {"core::calc.CalcTest::passes": "skipped"}


@pytest.mark.parametrize(("task", "count"), [(":core:test UP-TO-DATE", 4), (":test UP-TO-DATE", 0), (":core:test", 0)])
def test_an_old_report_counts_only_where_gradle_found_it_up_to_date(project, task, count):
    project.write(BUILDS["gradle"])
    assert len(project.read(f"> Task {task}\n", started=time.time_ns()).tests) == count


@pytest.mark.parametrize(
    ("framework", "line"),
    [
        ("maven", "[\x1b[1;31mERROR\x1b[m] {}:[1,19] incompatible types"),
        ("gradle", "{}:1: error: incompatible types"),
    ],
)
def test_a_file_that_does_not_compile_is_named(project, framework, line):
    project.write(BUILDS[framework])
    run = project.read(line.format(project.root / FILE), started=time.time_ns())
    assert (run.frameworks, run.tests, run.unloaded) == ([framework], [], [FILE])
