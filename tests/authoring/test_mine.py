from pipelines.authoring.existing import read_spec
from tests.lab import commit, git, needs, shell_agent

MAKEFILE = "test:\n\tfor file in tests/*.sh; do sh $$file || exit 1; done\n"


@needs("make")
def test_mined_cases_fail_with_no_work_and_pass_with_the_true_commit(lab):
    repo, tick = lab.repo, lab.folder / "tick"
    commit(repo, {"Makefile": MAKEFILE, "tests/a.sh": "true", "a.src": "0"})
    fix = commit(repo, {"a.src": "1", "tests/a.sh": "grep -q 1 a.src"}, "Count from one (#12)")
    commit(repo, {"b.src": "0", "tests/b.sh": "true"}, "Add an untested thing")
    commit(repo, {"c.src": "0", "tests/c.sh": "false"}, "Break the build")
    commit(repo, {"tests/c.sh": None, "README.md": "Hello"}, "Explain")
    commit(repo, {"d.src": "0", "tests/d.sh": f"test -f d.src && mkdir {tick}"}, "Pass only once")
    lab.command("init", repo)
    (usual := repo / "leverlab.yaml").write_text(
        usual.read_text().replace("task:\n", f"task:\n  writable: [{tick.parent}]\n")
    )
    done = lab.command("mine", repo)
    for reason in ("already pass on its parent", "fail on the commit itself", "flaky", "changes no test"):
        assert reason in done.out
    written = {"?? .leverlab-cases/", "?? EXPERIMENTS.md", "?? leverlab.yaml", "?? leverlab-mined.yaml"}
    assert set(git(repo, "status", "--porcelain").splitlines()) == written
    (case,) = read_spec(spec := repo / "leverlab-mined.yaml").spec.task.cases
    assert (case.base, case.prompt.splitlines()[0]) == (git(repo, "rev-parse", f"{fix}^"), "Count from one")
    agent = [*shell_agent(f"test $3 = idle || git -C {repo} show {fix}:a.src > a.src")["argv"], "{model}"]
    arms = ("lever=model", "lever.baseline=idle", "lever.candidates=[truth]")
    lab.run(f"spec={spec}", "k=1", "agent=command", f"agent.argv={agent}", *arms)
    assert {trial.arm: trial.passed for trial in lab.trials()} == {"idle": False, "truth": True}
    assert "never overwritten" in lab.refused("mine", repo, "--output", spec)


def test_with_no_case_nothing_is_written(offline_lab):
    commit(offline_lab.repo, {"Makefile": MAKEFILE})
    assert "no commit made a case" in offline_lab.refused("mine", offline_lab.repo)
    assert not git(offline_lab.repo, "status", "--porcelain")
