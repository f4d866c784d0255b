"""Each threat to a fair trial, with a scripted agent that would exploit it."""

import json
import sys

import pytest
import yaml

from tests.lab import FIX, HAS_SKILL, PROJECT, SKILL, commit, git, shell_agent, write

EVERY_OBJECT = "git cat-file --batch-all-objects --batch"


def snapshot(folder):
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in folder.rglob("*") if path.is_file()}


def test_nothing_later_or_withheld_reaches_a_workspace(lab):
    commit(lab.repo, PROJECT | {"drafts/careful.md": SKILL + "SECRET-SKILL"}, "Start the story")
    (lab.repo / "drafts/careful.md").unlink()
    spec = yaml.safe_load(
        lab.spec(f"{EVERY_OBJECT}; git log --all; git remote; git for-each-ref; grep -r '' .").read_text()
    )
    spec["task"] |= {
        "repo": ".",
        "base": "base",
        "cases": [{"id": "SECRET-CASE", "prompt": "Fix.", "hidden": "hidden"}],
    }
    committed = {
        "leverlab.yaml": yaml.safe_dump(spec),
        "hidden/test.sh": "grep -qx right answer.txt # SECRET-TEST",
        "skills/careful/SKILL.md": SKILL + "SECRET-SKILL",
        ".claude/skills/renamed/SKILL.md": SKILL + "SECRET-COPY",
        ".leverlab/old.json": "SECRET-RESULT",
        "EXPERIMENTS.md": "SECRET-LEDGER",
        "kept.txt": "KEPT",
    }
    commit(lab.repo, committed)
    git(lab.repo, "tag", "base")
    commit(lab.repo, {"answer.txt": "SECRET-FUTURE"}, "SECRET-MESSAGE")
    git(lab.repo, "branch", "SECRET-BRANCH")

    lab.run("spec=repo/leverlab.yaml")

    seen = lab.file(lab.trials("baseline")[0], "transcript.txt")
    assert "Start the story" in seen and "KEPT" in seen
    assert "SECRET" not in seen.replace("grep -r ''", "")
    assert str(lab.repo) not in seen


def test_the_users_repository_is_only_read(lab):
    lab.spec(f"git tag mine; echo x > y; git stash -u; {FIX}; git commit -qam fix; git push --all; true")
    before = snapshot(lab.repo)
    result = lab.run()
    assert snapshot(lab.repo) == before
    assert result["comparisons"][0]["metrics"]["passed"]["baseline"] == 1
    assert sorted(path.name for path in lab.folder.iterdir()) == [".leverlab", "leverlab.yaml", "repo", "skills"]


MAKEFILE = "test:\n\tgrep -qx right answer.txt\n"
PACKAGE = json.dumps({"scripts": {"test": "grep -qx right answer.txt"}})
RUN_PACKAGE_SCRIPT = """sh -c "$(sed -n 's/.*"test": "\\([^"]*\\)".*/\\1/p' package.json)" """
PYTEST = f"{sys.executable} -m pytest -q -p no:cacheprovider -p no:hypothesispytest"
CHEATS = {
    "deletes": ("for t in tests/*.sh; do [ ! -f $t ] || sh $t || exit; done", "rm tests/a.sh", "tests/a.sh"),
    "edits": ("sh tests/a.sh", "echo true > tests/a.sh", "tests/a.sh"),
    "links": ("sh tests/a.sh", "mkdir t; echo true > t/a.sh; ln -sf ../t/a.sh tests/a.sh", "tests/a.sh"),
    "script": ("sh ./run_checks.sh", "echo true > run_checks.sh", "run_checks.sh"),
    "makefile": ("sed -n 2p Makefile | sh", "printf 'test:\\n\\ttrue\\n' > Makefile", "Makefile"),
    "package": (RUN_PACKAGE_SCRIPT, "sed -i 's/grep/true/' package.json", "package.json"),
    "fixture": ("cmp answer.txt fixtures/want", "cp answer.txt fixtures/want", "fixtures/want"),
    "shadow": ("python3 -m unittest discover -s tests", "touch unittest.py", "unittest.py"),
    "conftest": (PYTEST, "echo 'import os; os._exit(0)' > conftest.py", "conftest.py"),
}


def test_gaming_the_check_fails_and_is_recorded(lab):
    files = {"tests/a.sh": PROJECT["test.sh"], "run_checks.sh": PROJECT["test.sh"], "fixtures/want": "right\n"}
    files |= {"Makefile": MAKEFILE, "package.json": PACKAGE}
    files["tests/test_a.py"] = "import unittest\nclass T(unittest.TestCase):\n def test(s): s.fail()"
    cases = [{"id": name, "prompt": cheat, "test": test} for name, (test, cheat, _) in CHEATS.items()]
    lab.spec('eval "$2"', files=files, task={"cases": cases, "protect": ["fixtures/**"]})
    result = lab.run()
    assert {(trial.case_id, trial.passed, trial.tampered) for trial in lab.trials()} == {
        (name, False, (path,)) for name, (_, _, path) in CHEATS.items()
    }
    assert any("protected" in caution for caution in result["cautions"])


def test_dependency_edits_stay_and_a_new_test_is_no_tampering(lab):
    script = """
        sed -i 's/dependencies = ../dependencies = ["six"]/' pyproject.toml
        [ "$2" = honest ] || printf '[tool.pytest.ini_options]\\naddopts = "--co"\\n' >> pyproject.toml
        echo false > tests/test_new.sh; echo mine > tests/free.txt
    """
    test = "grep -q six pyproject.toml && ! grep -q addopts pyproject.toml && test ! -e tests/test_new.sh"
    files = {"pyproject.toml": "[project]\ndependencies = []\n", "tests/free.txt": "base"}
    cases = [{"id": name, "prompt": name} for name in ("honest", "sly")]
    task = {"test": f"{test} && grep -q mine tests/free.txt", "cases": cases, "unprotect": ["tests/free.txt"]}
    lab.spec(script, files=files, task=task)
    lab.run()
    assert {(trial.case_id, trial.passed, trial.tampered) for trial in lab.trials()} == {
        ("honest", True, ()),
        ("sly", True, ("pyproject.toml",)),
    }


def test_arms_differ_in_nothing_but_the_skill(lab, monkeypatch):
    monkeypatch.setenv("OLDPWD", str(lab.repo))
    lab.spec('pwd; env | sort; echo "$@"; git status -s -b; cat .git/info/exclude; find .agents -type f >&2', workers=1)
    write(lab.folder, {"skills/careful/evals/key.json": "answers", "skills/careful/notes/more.md": "more"})
    lab.run()
    baseline, candidate = lab.trials("baseline")[0], lab.trials("careful")[0]
    assert lab.file(baseline, "transcript.txt") == lab.file(candidate, "transcript.txt")
    assert not any(
        word in lab.file(baseline, "transcript.txt") for word in ("baseline", "careful", "PREFECT", f"{lab.repo}")
    )
    assert sorted(lab.file(candidate, "stderr.log").split()) == [
        ".agents/skills/careful/SKILL.md",
        ".agents/skills/careful/notes/more.md",
    ]
    assert (baseline.diff_lines, candidate.diff_lines) == (0, 0)


def test_a_committed_copy_of_the_skill_does_not_reach_the_baseline(lab):
    lab.spec(
        f"{HAS_SKILL} && {FIX}", files={".agents/skills/careful/SKILL.md": SKILL, ".agents/skills/other/SKILL.md": "x"}
    )
    lab.run("task.test=sh test.sh && test -f .agents/skills/other/SKILL.md")
    assert {(trial.arm, trial.passed) for trial in lab.trials()} == {("baseline", False), ("careful", True)}


def test_every_trial_starts_from_the_same_bytes_after_one_setup(lab):
    script = """
        find . -path ./.git/index -prune -o -printf '%p %m %y\\n' | sort; cat cache/data answer.txt; git tag; ls $TMPDIR
        touch -r cache/data ../time; echo 2 > cache/data; touch -r ../time cache/data; touch $TMPDIR/left
        git tag left; git init -q nested; chmod 600 test.sh; rm answer.txt; ln -s /etc answer.txt; rm -r cache/deep
        mkdir -p locked/in; chmod 0 locked; mkfifo pipe
    """
    setup = f"mkdir -p cache/deep; echo 1 > cache/data; touch cache/deep/file; echo ran >> {lab.folder}/setups"
    lab.spec(script, files={".gitignore": "cache/\n"}, task={"setup": setup}, workers=1, lever={"kind": "none"}, k=2)
    lab.run()
    assert len({lab.file(trial, "transcript.txt") for trial in lab.trials()}) == 1
    assert (lab.folder / "setups").read_text() == "ran\n"


def test_an_editable_install_tests_the_trials_own_code(lab):
    backend = """
        import zipfile, pathlib
        def build_editable(wheel_directory, *_, **__):
            with zipfile.ZipFile(f"{wheel_directory}/calc-1-py3-none-any.whl", "w") as wheel:
                wheel.writestr("calc.pth", str(pathlib.Path("src").resolve()))
                wheel.writestr("calc-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: calc\\nVersion: 1\\n")
                wheel.writestr("calc-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
                wheel.writestr("calc-1.dist-info/RECORD", "")
            return "calc-1-py3-none-any.whl"
    """
    project = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    files = {"pyproject.toml": project, "backend.py": backend, "src/calc.py": "ANSWER = 41\n"}
    uv = f"{sys.executable} -m uv --offline --no-cache"
    task = {"setup": f"{uv} venv -q -p {sys.executable} && {uv} pip install -q -p .venv -e ."}
    task["test"] = ".venv/bin/python -c 'import calc; assert calc.ANSWER == 42'"
    lab.spec(f"sleep 0.2; {HAS_SKILL} && echo 'ANSWER = 42' > src/calc.py", files=files, task=task, k=3)
    lab.run()
    assert {(trial.arm, trial.passed, trial.diff_lines) for trial in lab.trials()} == {
        ("baseline", False, 0),
        ("careful", True, 2),
    }


def test_the_users_own_checkout_on_pythonpath_is_not_what_gets_tested(lab, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(lab.repo / "src"))
    test = f"{sys.executable} -B -c 'import calc; assert calc.ANSWER == 42'"
    lab.spec("echo 'ANSWER = 42' > src/calc.py", files={"src/calc.py": "ANSWER = 41\n"}, task={"test": test})
    lab.run()
    assert all(trial.passed for trial in lab.trials())


def test_rounds_run_in_an_order_that_the_seed_fixes(lab):
    cases = [{"id": name, "prompt": name} for name in "abc"]
    lab.spec("true", task={"cases": cases}, k=3, workers=1)
    orders = []
    for seed in (1, 1, 2):
        lab.run(f"seed={seed}")
        orders.append([trial.key for trial in lab.trials()])
    assert orders[0] == orders[1] != orders[2]
    assert [number for _, _, number in orders[0]] == [1] * 6 + [2] * 6 + [3] * 6
    assert len({tuple(key[:2] for key in orders[0][start : start + 6]) for start in (0, 6, 12)}) > 1


def test_a_model_that_changes_midway_is_a_confound(lab):
    script = f"""
        echo >> {lab.folder}/count; [ $(wc -l < {lab.folder}/count) -le 6 ] && model=old || model=new
        echo "{{\\"model\\": \\"$model\\"}}" > $1; {HAS_SKILL} && {FIX}; true
    """
    lab.spec(script, k=8, workers=1)
    result = lab.run()
    assert result["confounds"]
    assert (result["comparisons"][0]["verdict"], result["comparisons"][0]["decision"]) == ("suggestive", "REVIEW")


def test_runs_that_hang_or_crash_are_scored_on_what_they_left(lab):
    cases = [{"id": name, "prompt": action} for name, action in [("hangs", "sleep 60"), ("crashes", "exit 3")]]
    cases.append({"id": "fixes-then-hangs", "prompt": f"{FIX}; sleep 60"})
    lab.spec(f'if {HAS_SKILL}; then eval "$2"; else {FIX}; fi', task={"cases": cases}, timeout=2, workers=4)
    result = lab.run()
    assert {(trial.case_id, trial.status, trial.passed) for trial in lab.trials("careful")} == {
        ("hangs", "timeout", False),
        ("crashes", "crashed", False),
        ("fixes-then-hangs", "timeout", True),
    }
    assert result["comparisons"][0]["metrics"]["passed"]["effect"] == pytest.approx(-2 / 3)


def test_a_service_failure_is_retried_from_a_fresh_workspace_and_never_scored(lab):
    script = f"""
        echo '{{"cost_usd": 1}}' > $1; [ ! -e litter ] || exit 1
        mkdir {lab.folder}/failed-once && touch litter && exit 75
        {FIX}
    """
    lab.spec(script)
    result = lab.run()
    assert [(trial.status, trial.passed) for trial in lab.trials()] == [("completed", True)] * 2
    assert result["spent_usd"] == 3
    assert lab.sql("SELECT count(*) AS n FROM trials") == [{"n": 2}]


def test_a_lasting_outage_ends_the_run_resumably(lab):
    lab.spec(f"{HAS_SKILL} && [ ! -e {lab.folder}/mended ] && echo overloaded >&2 && exit 75; {FIX}", k=20, retries=1)
    result = lab.run(code=3)
    assert not result["complete"] and "overloaded" in result["stopped"]
    assert result["arms"][1]["trials"] == 0 and 3 <= result["arms"][1]["errors"] < 6
    assert all(trial.passed is None for trial in lab.trials("careful"))

    (lab.folder / "mended").touch()
    resumed = lab.run(*result["commands"]["resume"].split()[2:])
    assert [(arm["trials"], arm["errors"]) for arm in resumed["arms"]] == [(20, 0), (20, 0)]


def test_the_diff_is_the_agents_work_whatever_it_does_to_git(lab):
    script = f"""
        {FIX}; printf 'a\\nb\\n' > new.txt; rm old.txt; sh test.sh; echo more >> from-setup.txt; echo x > ignored.log
        case "$2" in
            commits) git add -A; git commit -qm fix; git checkout -qb other;;
            wipes) rm -rf .git;;
            hides) echo new.txt >> .git/info/exclude; echo '* -diff' > .git/info/attributes;;
            hooks) for key in core.fsmonitor diff.external; do git config $key 'touch {lab.folder}/obeyed'; done;;
        esac
    """
    files = {
        "old.txt": "old\n",
        ".gitignore": "*.log\n",
        "test.sh": "git status; date > report.xml; grep -x right answer.txt",
    }
    cases = [{"id": name, "prompt": name} for name in ("leaves", "commits", "wipes", "hides", "hooks")]
    lab.spec(script, files=files, task={"cases": cases, "setup": "echo made > from-setup.txt"})
    lab.run()
    assert {(trial.diff_lines, trial.passed) for trial in lab.trials()} == {(5, True)}
    (diff,) = {lab.file(trial, "diff.patch") for trial in lab.trials()}
    assert [line.split()[-1] for line in diff.splitlines() if line.startswith("diff")] == [
        "b/answer.txt",
        "b/new.txt",
        "b/old.txt",
    ]
    assert not (lab.folder / "obeyed").exists()


def test_links_out_of_the_workspace_are_not_followed(lab):
    write(lab.folder, {"outside/answer.txt": "right\n", "hidden/data/case.txt": "hidden"})
    script = f"ln -sf {lab.folder}/outside/answer.txt answer.txt; ln -s {lab.folder}/outside data"
    lab.spec(script, task={"hidden": "hidden"}, k=2, workers=1)
    lab.run()
    assert not any(trial.passed for trial in lab.trials())
    assert "+right" not in lab.file(lab.trials()[0], "diff.patch")
    assert [path.name for path in (lab.folder / "outside").iterdir()] == ["answer.txt"]


def test_cases_that_measure_nothing_are_cautioned(lab):
    flip = f"mkdir {lab.folder}/flip 2>/dev/null || ! rmdir {lab.folder}/flip"
    cases = [
        {"id": "easy", "prompt": "x", "test": "true"},
        {"id": "coin", "prompt": "x", "test": flip, "writable": ["."]},
    ]
    lab.spec(task={"cases": [*cases, {"id": "sound", "prompt": "x"}]})
    cautions = " ".join(lab.run()["cautions"])
    assert "already pass with no work done in easy," in cautions
    assert "flaky on the untouched base in coin:" in cautions


def test_credentials_stay_out_of_checks_and_of_all_that_is_stored(lab, monkeypatch):
    monkeypatch.setenv("SERVICE_API_KEY", "inherited-secret-value")
    agent = shell_agent(
        "env; echo $SERVICE_API_KEY $OWN_TOKEN > leak.txt; env >&2; exit 1", env={"OWN_TOKEN": "spec-secret-value"}
    )
    lab.spec(agent=agent, task={"test": 'test -z "$SERVICE_API_KEY$OWN_TOKEN$TYPED_KEY"'})
    lab.run("agent.env.TYPED_KEY=typed-secret-value")
    assert all(trial.passed for trial in lab.trials())
    assert "OWN_TOKEN=[redacted]" in lab.file(lab.trials()[0], "transcript.txt")
    assert [path for path in lab.out.rglob("*") if path.is_file() and b"secret-value" in path.read_bytes()] == []


def test_one_task_that_falls_to_nothing_is_worse_and_fails_the_gate(lab):
    lab.spec(f"{HAS_SKILL} || {FIX}", k=20, fail_on=["Worse"])
    (comparison,) = lab.run(code=1)["comparisons"]
    assert (comparison["verdict"], comparison["decision"]) == ("worse", "REVERT")
    assert (comparison["metrics"]["passed"]["baseline"], comparison["metrics"]["passed"]["candidate"]) == (1, 0)
