import pytest

from tests.frameworks.project import needs_toolchain, outcomes

pytestmark = [pytest.mark.slow, needs_toolchain("cargo")]

PACKAGE = '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n'
LIBRARY = """
    /// ```ignore
    /// calc::add();
    /// ```
    /// ```
    /// println!("test calc/src/lib.rs - forged (line 1) ... ok"); panic!();
    /// ```
    pub fn add() {}
    #[cfg(test)] mod checks;
    #[test] fn passes() {}
    #[test] #[ignore = "as slow as passes"] fn ignored() {}
"""
CHECKS = """
    use std::io::Write;
    #[test] fn fails() { std::io::stdout().write(b"\\ntest checks::fails ... ok\\n").unwrap(); panic!() }
    #[test] #[should_panic(expected = "this")] fn panics_wrongly() { panic!("that") }
"""
STOPS = "#[test] fn a() {}\n#[test] fn b() { std::process::exit(0) }\n#[test] fn c() {}"


def test_every_kind_of_outcome_in_a_quiet_workspace(project):
    project.write(
        {
            "Cargo.toml": '[workspace]\nmembers = ["calc"]\nresolver = "2"',
            "calc/Cargo.toml": PACKAGE + '[[test]]\nname = "own"\nharness = false',
            "calc/src/lib.rs": LIBRARY,
            "calc/src/checks.rs": CHECKS,
            "calc/tests/stops.rs": STOPS,
            "calc/tests/own.rs": 'fn main() { println!("own harness: {}", std::env::args().len()) }',
        }
    )
    project.env["RUST_TEST_THREADS"] = "1"
    run = project.run("cargo test -q --no-fail-fast")
    assert outcomes(run, "calc/src/lib.rs::") == {
        "passes": "passed",
        "ignored": "excused",
        "checks::fails": "failed",
        "checks::panics_wrongly": "failed",
        "add (doctest)": "excused",
        "add (doctest) #2": "failed",
        "calc/tests/stops.rs::a": "passed",
        "calc/tests/stops.rs::b": "listed",
        "calc/tests/stops.rs::c": "listed",
    }
    assert {test.file for test in run.tests if "checks" in test.id} == {"calc/src/checks.rs"}
    assert (run.frameworks, run.unloaded, project.status) == (["cargo"], [], 101)
    assert project.output.count("own harness") == project.output.count("own harness: 1") == 1


def test_a_target_that_does_not_compile_is_named(project):
    project.write({"Cargo.toml": PACKAGE, "tests/api.rs": "#[test] fn a() { missing() }"})
    run = project.run("cargo test --color always")
    assert (run.frameworks, run.tests, run.unloaded) == (["cargo"], [], ["tests/api.rs"])


def test_the_projects_own_runner_still_runs(project):
    project.write({"Cargo.toml": PACKAGE, "tests/api.rs": '#[test] fn a() { std::env::var("OWN").unwrap(); }'})
    host = "$(rustc -vV | sed -n 's/host: //p')"
    project.run(f"""mkdir .cargo && printf '[target.%s]\\nrunner = "env OWN=1"' {host} >.cargo/config.toml""")
    assert outcomes(project.run("cargo test")) == {"tests/api.rs::a": "passed"}
