"""Levers `function` and `ref`."""

import json
import sys

from tests.lab import commit, git, write


def spec(lab, baseline, candidates, cases, *, kind="function", task=None, **keys):
    lever = {"kind": kind, "baseline": baseline, "candidates": candidates}
    task = {"cases": cases, "python": sys.executable} | (task or {})
    write(lab.folder, {"leverlab.yaml": json.dumps({"k": 1, "seed": 1, "lever": lever, "task": task} | keys)})


def outcomes(lab, arm):
    return {trial.case_id: (trial.status, trial.outcome) for trial in lab.trials(arm)}


def test_an_arm_that_raises_hangs_or_prints_loses_only_that_trial(lab):
    code = """
        import os, sys, time
        calls = []
        def old(kind): return 1
        def new(kind):
            calls.append(kind)
            print('{"answer": 1}')
            acts = {"raises": lambda: 1 / 0, "hangs": lambda: time.sleep(60), "dies": lambda: os._exit(0),
                    "exits": lambda: sys.exit(0), "abstains": lambda: "N/A", "errs": lambda: 2, "misses": lambda: True}
            return acts.get(kind, lambda: len(calls))()
    """
    write(lab.folder, {"select.py": code})
    kinds = ["raises", "hangs", "dies", "exits", "abstains", "errs", "misses", "prints", "fresh"]
    cases = [{"id": kind, "input": kind, "expected": 1, "wrong": 2} for kind in kinds]
    spec(lab, "select.py:old", ["select.py:new"], cases, timeout=3)
    result = lab.run()
    assert outcomes(lab, "new") == {
        **dict.fromkeys(["raises", "dies", "exits"], ("crashed", "fail")),
        **dict.fromkeys(["prints", "fresh"], ("completed", "pass")),
        "hangs": ("timeout", "fail"),
        "abstains": ("completed", "inconclusive"),
        "errs": ("completed", "wrong"),
        "misses": ("completed", "fail"),
    }
    assert any("10" in caution for caution in result["cautions"]) and not result["simulated"]
    assert sorted(path.name for path in lab.folder.iterdir()) == [".leverlab", "leverlab.yaml", "select.py"]


def test_two_fixes_and_one_new_wrong_answer_is_for_review(lab):
    write(lab.folder, {"f.py": "old = lambda n: None if n < 3 else n\nnew = lambda n: -1 if n == 0 else n\n"})
    spec(
        lab, "f.py:old", ["f.py:new"], [{"id": f"c{n}", "input": n, "expected": n, "wrong": -1} for n in range(12)], k=3
    )
    (comparison,) = lab.run()["comparisons"]
    assert comparison["decision"] == "REVIEW" and any("c0" in guard for guard in comparison["guards"])
    review = json.loads(lab.command("review", "last", "--json").out)
    assert review["verdict"] == "INSUFFICIENT" and "c0" in review["next_step"]


def test_numeric_cases_get_fresh_randomness_and_percentiles(lab):
    code = "import random\ndice = random.Random()\ndef slow(n, by): return n * by * dice.gauss(1, .02)\n"
    write(lab.folder, {"f.py": code + "async def fast(n, by): return slow(n, by) / 2\n"})
    cases = [{"id": f"c{n}", "args": [n], "kwargs": {"by": 10}} for n in range(1, 11)]
    spec(lab, "f.py:slow", ["f.py:fast"], cases, task={"direction": "lower"}, k=3)
    result = lab.run()
    (comparison,) = result["comparisons"]
    assert (comparison["primary"], comparison["verdict"], comparison["decision"]) == ("value", "better", "KEEP")
    assert len({trial.value for trial in lab.trials()}) == 60 and {trial.passed for trial in lab.trials()} == {None}
    assert 20 < result["arms"][1]["median_value"] < result["arms"][1]["p95_value"] < 55


def test_a_function_at_a_ref_uses_that_refs_modules(lab):
    package = {"src/pkg/__init__.py": "", "src/pkg/api.py": "from .core import VALUE\ndef get(_): return VALUE\n"}
    commit(lab.repo, package | {"src/pkg/core.py": "VALUE = 'old'"})
    write(lab.repo, {"src/pkg/core.py": "VALUE = 'new'"})
    spec(
        lab,
        "HEAD:repo/src/pkg/api.py:get",
        ["repo/src/pkg/api.py:get"],
        [{"id": "a", "input": None, "expected": "new"}],
    )
    lab.run()
    assert sorted((trial.arm, trial.answer) for trial in lab.trials()) == [
        ("baseline", '"old"'),
        ("get", '"new"'),
    ]


def test_commands_in_any_language_answer_on_stdout(lab):
    cases = [{"id": "text", "input": "abc", "expected": "ABC"}, {"id": "data", "input": [1, 2], "expected": [1, 2]}]
    spec(lab, ["cat"], [["tr", "a-z", "A-Z"]], cases)
    lab.run()
    assert [sum(trial.passed for trial in lab.trials(arm)) for arm in ("cat", "tr a-z A-Z")] == [1, 2]


def test_worktree_is_the_uncommitted_work_as_it_stood_at_the_start(lab):
    commit(lab.repo, {"tool.sh": "echo old"})
    write(lab.repo, {"tool.sh": f"echo 'echo late' > {lab.repo}/extra.sh; sh extra.sh", "extra.sh": "cat made; cat"})
    status = git(lab.repo, "status", "--short"), git(lab.repo, "count-objects")
    task = {"repo": "repo", "setup": "printf set > made", "run": "sh tool.sh"}
    spec(lab, "main", ["WORKTREE"], [{"id": "a", "input": "up", "expected": "setup"}], kind="ref", task=task, k=3)
    lab.run()
    assert {(trial.arm, trial.answer) for trial in lab.trials()} == {("main", "old"), ("WORKTREE", "setup")}
    assert (git(lab.repo, "status", "--short"), git(lab.repo, "count-objects")) == status


def test_what_cannot_run_is_refused(offline_lab):
    lab, case = offline_lab, {"id": "a", "input": 1, "expected": 1}
    write(lab.folder, {"f.py": "def f(x): return x", "g.py": "import not_installed"})
    for candidate, cases, words in [
        ("f.py:f", [case | {"expected": "?"}], "no one has confirmed the label"),
        ("f.py:f", [{"id": "a", "expected": 1}], "needs an input"),
        ("f.py:missing", [case], "has no attribute 'missing'"),
        ("g.py:f", [case], "No module named 'not_installed'"),
        ("h.py:f", [case], "h.py does not exist"),
        (["no-such-tool"], [case], "no-such-tool is not on PATH"),
    ]:
        spec(lab, "f.py:f", [candidate], cases)
        assert words in lab.refused("run")


def test_a_resume_refuses_code_that_has_changed(lab):
    write(lab.folder, {"f.py": "from helper import N\ndef f(x): return N", "helper.py": "N = 1"})
    spec(lab, "f.py:f", ["f.py:f"], [{"id": "a", "input": 1, "expected": 1}])
    lab.run()
    write(lab.folder, {"helper.py": "N = 2"})
    assert "changed since this experiment began" in lab.refused("run", "resume=last")
