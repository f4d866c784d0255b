"""Folders that 0.1.0 wrote. `test_store.py` opens them with SQL."""

import json

from msgspec import to_builtins

from pipelines.store import Store
from tests.lab import PROJECT, commit

DOUBLE = (
    'import os, time\n\n\ndef double(x):\n    time.sleep(int(os.environ.get("SLOW", 0)) * (x > 1))\n    return 2 * x\n'
)


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


def test_every_stored_field_is_read_and_no_file_is_rewritten(offline_lab):
    offline_lab.restore_version_1()
    store = Store(offline_lab.out)
    before = {file: file.read_bytes() for file in store.out.rglob("*") if file.is_file()}
    (sweep,) = store.out.glob("sweeps/*")
    for stored in [*store.experiments(), store.find_sweep(sweep.name)]:
        assert holds(to_builtins(stored.result()), json.loads(before[stored.folder / "result.json"]))
    assert [(one.design().lever, one.result().stop_cause) for one in store.experiments()] == [
        *[("skill", None)] * 3,
        ("skill", "budget"),
        ("table", None),
    ]
    assert before == {file: file.read_bytes() for file in before}
    assert offline_lab.command("report", sweep.name).code == offline_lab.command("report").code == 0


def test_a_run_that_its_budget_stopped_resumes(lab):
    lab.restore_version_1()
    (plan,) = lab.out.glob("experiments/*stopped*/plan.json")
    base = json.loads(plan.read_text())["cases"][0]["base"]  # of a repository that is not in the archive
    plan.write_text(plan.read_text().replace(base, commit(lab.repo, PROJECT)))
    earlier = Store(lab.out).find("stopped").trials()
    result = lab.run("resume=stopped", "budget_usd=9")
    assert [(arm["trials"], arm["pass_rate"]["value"]) for arm in result["arms"]] == [(3, 0), (3, 1)]
    assert result["spent_usd"] == 3 and Store(lab.out).find("stopped").trials()[:4] == earlier
    assert len(lab.sql("FROM trials")) == 40


def test_unscored_trials_a_simulated_agent_and_functions_resume(lab):
    lab.restore_version_1("unfinished")
    commit(lab.repo, PROJECT)
    commit(lab.repo, {"f.py": DOUBLE})
    # Only the stored work passes: this agent fixes nothing without SLOW.
    paid = lab.run("resume=unscored")
    assert ([arm["pass_rate"]["value"] for arm in paid["arms"]], paid["spent_usd"]) == ([1, 1], 2)
    simulated = lab.run("resume=simulated", "budget_usd=9")
    assert simulated["simulated"] and [arm["trials"] for arm in simulated["arms"]] == [2, 2]
    assert list(simulated["manifest"]["instructions_sha256"]) == ["rules"]
    assert [arm["outcomes"] for arm in lab.run("resume=function")["arms"]] == [{"pass": 2}] * 2
