"""`leverlab regrade`."""

import json

import pytest
import yaml

from pipelines.store import Store
from tests.graders.model import grader, questions, says
from tests.graders.test_experiments import PROSE, SUBJECT, WRITES
from tests.lab import FIX, HAS_SKILL, PROJECT, commit, write
from tests.pipelines.test_judge import judge


def regrade(lab, *overrides, of="last", code=0):
    done = lab.command("regrade", of, "json=true", *overrides)
    assert done.code == code, done.err
    return json.loads(done.out)


def counting(lab, script):
    return f"echo >> {lab.folder}/runs; {script}"


def test_a_mended_hidden_test_gives_the_right_verdict_with_no_agent_run(lab):
    write(lab.folder, {"hidden/test.sh": "grep -qx rihgt answer.txt", "EXPERIMENTS.md": ""})
    script = f"""echo '{{"cost_usd": 1}}' > $1; ! {HAS_SKILL} || {FIX}"""
    lab.spec(counting(lab, script), task={"hidden": "hidden"})
    first = lab.run("k=6")
    folder = lab.out / "experiments" / first["id"]
    before = {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}
    write(lab.folder, {"hidden/test.sh": "grep -qx right answer.txt"})
    commit(lab.repo, {"answer.txt": "right\n"})  # the branch moves on, and the base must not

    second = regrade(lab)
    verdicts = [(one["comparisons"][0]["verdict"], one["comparisons"][0]["decision"]) for one in (first, second)]
    assert verdicts == [("inconclusive", "REVIEW"), ("better", "KEEP")]
    assert (second["regraded_from"], second["spent_usd"], second["complete"]) == (first["id"], None, True)
    assert second["comparisons"][0]["metrics"]["cost_usd"]["baseline"] == 1
    assert (lab.folder / "runs").read_text() == "\n" * 12 and before == {file: file.read_bytes() for file in before}
    assert "FAIL  scored as planned" in lab.command("review", "last").out
    assert "It has no like repeat" in lab.command("review", first["id"]).out
    assert "is a regrade" in lab.refused("run", "resume=last")
    assert second["id"] in (lab.folder / "EXPERIMENTS.md").read_text()


def test_nothing_is_paid_twice(lab):
    def spec(*graders):
        task = PROSE | {"graders": graders}
        lab.spec(WRITES, task=task, grader=grader(lab), judge=judge(lab, "json.dumps({'winner': 'A'})"), k=2)

    spec(says("thanks"))
    first = lab.run()
    spec(says("thanks", name="renamed", weight=2), SUBJECT)
    result = regrade(lab, "primary=subject")
    assert (result["spent_usd"], len(questions(lab)), result["comparisons"][0]["judge"]["pairs"]) == (None, 4, 2)
    assert {tuple(sorted(trial.grades)) for trial in lab.trials()} == {("renamed", "subject")}
    assert "FAIL  primary metric unchanged" in lab.command("review", "last").out

    spec(says("thanks"), says("Hello"))
    stopped = regrade(lab, "budget_usd=0.6", code=3)
    assert stopped["spent_usd"] == 0.5 and stopped["commands"]["resume"].startswith(f"leverlab regrade {first['id']}")
    assert regrade(lab)["spent_usd"] == 0.5 and regrade(lab, of=first["id"])["spent_usd"] is None
    assert sum("It says thanks" in question for question in questions(lab)) == 4 and len(questions(lab)) == 8
    assert len(list(lab.folder.glob("seen-*"))) == 4


def test_checks_that_did_not_change_do_not_run_again(lab):
    task = {"test": f"echo >> {lab.folder}/checks; sh test.sh", "sandbox": False}
    lab.spec(f"{FIX}; {WRITES}", task=task)
    lab.run()
    checks = (lab.folder / "checks").read_text()
    lab.spec(f"{FIX}; {WRITES}", task=task | {"graders": [SUBJECT]})
    regrade(lab)
    assert {(trial.arm, trial.score) for trial in lab.trials()} == {("baseline", 0.5), ("careful", 1)}
    assert (lab.folder / "checks").read_text() == checks and lab.file(lab.trials()[0], "test.log") == ""
    lab.spec(f"{FIX}; {WRITES}", task=task)
    assert regrade(lab)["comparisons"][0]["metrics"]["passed"]["baseline"] == 1


def test_a_run_that_stopped_early_owes_no_more_and_one_that_was_cut_short_stays_incomplete(lab):
    lab.spec(WRITES, task=PROSE | {"graders": [SUBJECT]}, k=30, stop="early")
    trials = sum(arm["trials"] for arm in lab.run()["arms"])
    result = regrade(lab, "task.graders=[{kind: match, pattern: Hello}]")
    assert result["complete"] and sum(arm["trials"] for arm in result["arms"]) == trials < 60
    lab.run("budget_usd=3", code=3)
    assert "Resume it first" in regrade(lab, code=3)["stopped"]


def test_a_change_to_what_the_agent_saw_is_refused(lab):
    write(lab.folder, {"start/notes.md": "one"})
    lab.spec(task={"files": "start"}, files={".gitignore": "*.pdf\n"})
    lab.run()
    later = commit(lab.repo, {"more.txt": ""})
    changes = {
        "task.cases=[{id: fix, prompt: Mend}]": "prompt has changed",
        "task.cases=[{id: other, prompt: Mend}]": "is new",
        f"task.base={later}": "base has changed",
        "task.setup=true": "setup has changed",
        "agent.model=other": "the agent of the arm",
        "timeout=5": "timeout has changed",
        "k=2": "takes no k=",
        "task.graders=[{kind: file, path: '*.pdf'}]": "git ignores *.pdf",
    }
    for override, words in changes.items():
        assert words in lab.refused("regrade", "last", override)
    for file, words in (("start/notes.md", "files has changed"), ("skills/careful/SKILL.md", "what is added to it")):
        write(lab.folder, {file: "two"})
        assert words in lab.refused("regrade", "last")


@pytest.fixture
def old_lab(offline_lab):
    """With the experiment `stopped` of 0.1.0, and its spec file."""
    lab = offline_lab
    lab.restore_version_1()
    (file,) = lab.out.glob("experiments/*stopped*/plan.json")
    plan = json.loads(file.read_text())
    lab.spec(agent={"kind": "command", "name": "scripted", "argv": plan["spec"]["agent"]["argv"]})
    file.write_text(file.read_text().replace(plan["cases"][0]["base"], commit(lab.repo, PROJECT)))
    return lab


def test_an_experiment_of_the_first_release_is_regraded_from_its_diffs(old_lab):
    spec = yaml.safe_load((file := old_lab.folder / "leverlab.yaml").read_text())
    spec["task"]["graders"] = [{"kind": "match", "pattern": "^right", "target": {"file": "answer.txt"}}]
    file.write_text(yaml.safe_dump(spec))
    regrade(old_lab, of="stopped", code=3)  # its budget had cut it short
    assert {(trial.arm, trial.tests_ok, trial.score) for trial in old_lab.trials()} == {
        ("baseline", False, 0),
        ("careful", True, 1),
    }


@pytest.mark.parametrize(
    ("diff", "words"),
    [("Binary files /dev/null and b/a.png differ\n", "binary file"), ("+[redacted]\n", "blanked"), (None, "missing")],
)
def test_a_diff_that_is_not_whole_is_named(old_lab, diff, words):
    write(Store(old_lab.out).find("stopped").folder, {"trials/fix/careful/2/diff.patch": diff})
    message = old_lab.refused("regrade", "stopped")
    assert "fix · careful · 2" in message and words in message
