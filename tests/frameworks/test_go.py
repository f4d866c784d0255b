import json

import pytest

from tests.frameworks.project import needs_toolchain, outcomes

pytestmark = [pytest.mark.slow, needs_toolchain("go")]

MODULE = "module example.com/calc\n\ngo 1.19\n"
EVERY_KIND = """
    package calc
    import ("fmt"; "testing")
    func TestPass(t *testing.T) { fmt.Print("no newline") }
    func TestFail(t *testing.T) { t.Error("wrong sum") }
    func TestSkip(t *testing.T) { t.Skip("mine") }
    func TestTable(t *testing.T) {
        t.Run("a b", func(t *testing.T) { t.Parallel() })
        t.Run("a b", func(t *testing.T) { t.Parallel(); t.Fail() })
    }
    func Example() {
        fmt.Println(1)
        // Output: 1
    }
"""


@pytest.fixture(autouse=True)
def records_that_this_go_can_name(project):
    project.records = "records"
    project.run("go env GOVERSION")
    if int(project.output.split(".")[1]) >= 21:
        project.records = "the records"


def test_every_kind_of_outcome(project):
    project.write(
        {
            "svc/go.mod": MODULE,
            "svc/calc_test.go": EVERY_KIND,
            "svc/broken/a_test.go": 'package broken\nvar x int = ""',
            "svc/quits/a_test.go": 'package quits\nimport ("os"; "testing")\n'
            "func init() { os.Exit(0) }\nfunc TestA(t *testing.T) {}",
            "svc/stops/a_test.go": 'package stops\nimport ("syscall"; "testing")\nfunc Test1(t *testing.T) {}\n'
            "func Test2(t *testing.T) { syscall.Exit(0) }\nfunc Test3(t *testing.T) {}\nfunc TestOut(t *testing.T) {}",
        }
    )
    run = project.run("cd svc && go test -vet=off -run 'Test[0-9PFST]|Example' ./...")
    assert outcomes(run, "svc::") == {
        "TestPass": "passed",
        "TestFail": "failed",
        "TestSkip": "excused",
        "TestTable": "failed",
        "TestTable/a_b": "passed",
        "TestTable/a_b#01": "failed",
        "Example": "passed",
        "svc/stops::Test1": "passed",
        "svc/stops::Test2": "listed",
        "svc/stops::Test3": "listed",
    }
    assert (run.frameworks, run.unloaded, project.status != 0) == (["go"], ["svc/broken", "svc/quits"], True)
    assert {test.file for test in run.tests} == {"svc/calc_test.go", "svc/stops/a_test.go"}
    assert "wrong sum" in project.output and "\x16" not in project.output


def test_no_result_comes_from_the_cache_and_other_flags_still_hold(project):
    test = '//go:build extra\n\npackage main\nimport "testing"\nfunc TestA(t *testing.T) {}'
    project.write({"go.mod": MODULE, "a_test.go": test, "main.go": 'package main\nfunc main() { println("ran") }'})
    project.env["GOFLAGS"] = "-tags=extra -vet=off"
    run = project.run("go test . && GOFLAGS=-tags=extra go test -vet=off -json . >events && go run .")
    assert outcomes(run) == {".::TestA": "passed", ".::TestA #2": "passed"}
    events = [json.loads(line) for line in (project.root / "events").read_text().splitlines()]
    assert ("pass", "TestA") in [(event["Action"], event.get("Test")) for event in events]
    assert project.output.endswith("ran\n")
