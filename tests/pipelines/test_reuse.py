"""`reuse`: a new version of a skill takes the baseline's trials from the run before."""

import shlex
import shutil

import pytest

from pipelines.plan import make_plan
from pipelines.results.reusable import find_reusable
from pipelines.spec import load_spec
from pipelines.store import Store
from pipelines.trials import open_harness
from tests.lab import FIX, HAS_SKILL, SKILL, commit, write

CASES = [{"id": name, "prompt": name} for name in "ab"]


@pytest.fixture
def first(lab):
    """A run whose baseline never passes. Files beside the spec say what the service does now."""
    script = f"""
        echo "{{\\"cost_usd\\": 1, \\"model\\": \\"$(cat {lab.folder}/model)\\"}}" > $1
        if {HAS_SKILL} || [ -e {lab.folder}/drifted ]; then {FIX}; fi
    """
    write(lab.folder, {"model": "one"})
    lever = {"kind": "skill", "candidates": ["repo/skills/careful"]}
    lab.spec(script, files={"skills/careful/SKILL.md": SKILL}, lever=lever, task={"cases": CASES}, k=6, workers=4)
    result = lab.run("reuse=last")
    assert result["reuse"]["reason"] == "there is no earlier experiment"
    commit(lab.repo, {"skills/careful/SKILL.md": SKILL + "A second version.\n"})
    return result


def test_a_new_version_pays_only_for_a_share_of_the_baseline(lab, first):
    stopped = lab.run("reuse=last", "budget_usd=6", code=3)
    assert stopped["reuse"]["trials"] == 0 and not any(trial.reused_from for trial in lab.trials())
    shutil.rmtree(lab.out / "experiments" / first["id"])
    second = lab.run(*shlex.split(stopped["commands"]["resume"])[2:])

    assert (second["reuse"]["experiment"], second["reuse"]["trials"], second["reuse"]["fresh"]) == (first["id"], 12, 5)
    assert (second["spent_usd"], second["arms"][0]["trials"], second["comparisons"][0]["decision"]) == (17, 17, "KEEP")
    query = (
        f"SELECT reused_from, count(*) AS n FROM trials WHERE experiment_id = '{second['id']}' GROUP BY 1 ORDER BY 1"
    )
    assert lab.sql(query) == [{"reused_from": first["id"], "n": 12}, {"reused_from": None, "n": 17}]
    assert "reuse=null" in second["commands"]["repeat"]
    assert lab.command("regrade", "last", "task.lint=true").code == 0
    assert [trial.lint for trial in lab.trials()] == [True] * 29

    third = lab.run(f"reuse={second['id']}", "stop=early", "k=20")
    assert third["complete"] and third["reuse"]["trials"] == 17 and third["spent_usd"] < 17


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"drifted": ""}, "disagrees with them on the pass rate"),
        ({"model": "two"}, "the model was one, and is now two"),
    ],
)
def test_old_trials_that_the_fresh_share_contradicts_are_not_used(lab, first, change, reason):
    write(lab.folder, change)
    second = lab.run("reuse=last")
    assert reason in second["reuse"]["reason"] and second["reuse"]["trials"] == 0
    assert (second["complete"], second["confounds"], second["spent_usd"]) == (True, [], 24)
    assert [arm["trials"] for arm in second["arms"]] == [12, 12]


def test_whatever_shaped_the_old_trials_must_be_the_same(lab, first):
    def offered(*overrides):
        plan = make_plan(load_spec(["reuse=last", *overrides]))
        with open_harness(plan) as harness:
            harness.freeze_inputs()
            plan.preflight = harness.prove()
        found = find_reusable(plan, Store(lab.out))
        return found.trials, found.reason or ""

    assert offered() == ({"a": 6, "b": 6}, "")
    write(lab.folder, {"winner/careful/SKILL.md": SKILL})
    reasons = {
        "timeout=5": "timeout has changed",
        "agent.env.MODE=x": "the baseline's agent",
        "lever.baseline=winner/careful": "would flatter it",
        "task.test='sh ./test.sh'": "2 cases changed",
    }
    for override, reason in reasons.items():
        trials, why = offered(override)
        assert not trials and reason in why
    assert offered("task.cases.0.prompt=other") == ({"b": 6}, "1 case changed, or is new: a")
    commit(lab.repo, {"README.md": "A hint."})
    assert offered()[0] == {}
    assert "reuse: there is no experiment 'nothing'" in lab.refused("run", "reuse=nothing")


def test_an_edit_to_a_command_agents_script_is_a_change(lab):
    script = write(lab.folder, {"agent.sh": "true"}) / "agent.sh"
    lab.spec(agent={"kind": "command", "argv": ["sh", "agent.sh"]})
    lab.run()
    script.write_text(FIX)
    assert lab.run("reuse=last")["reuse"]["reason"] == f"the file {script} has changed"
