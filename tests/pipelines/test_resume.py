import json
import os
import signal
import subprocess
import sys

import pytest

from pipelines.store import Store
from tests.lab import FIX, HAS_SKILL, ROOT, commit, eventually, needs, processes_with, shell_agent, write
from tests.pipelines.kills import kill_until_done

PAID = """echo '{"cost_usd": 1}' > $1"""


def test_random_kills_lose_and_double_nothing(lab):
    landed, _ = kill_until_done(lab, kills=3, k=6, seed=3, own_server=False)
    assert landed == 3


def test_a_timeout_leaves_no_process_not_even_a_detached_one(lab):
    hide = f"(env -i setsid sh -c 'trap \"\" INT TERM; sleep 603.$0' {os.getpid()} &)"
    lab.spec(f"{hide}; sleep 60", timeout=1, task={"test": f"{hide}; sleep 60", "check_timeout": 0.5})
    lab.run()
    assert [(trial.status, trial.passed) for trial in lab.trials()] == [("timeout", False)] * 2
    assert not processes_with(f"603.{os.getpid()}")


def test_a_run_that_was_paid_for_is_scored_after_an_interruption_and_not_run_again(lab):
    script = f"{PAID}; echo ran >> {lab.folder}/runs; {FIX}; rm gone.txt; mkdir -p cache/a; ln -s .. cache/a/link"
    test = (
        f"sh test.sh && test -L cache/a/link && test ! -e gone.txt && {{ test -e {lab.folder}/go || sleep 604.$PID; }}"
    )
    lab.spec(
        script,
        task={"test": test, "outputs": ["cache/"], "readable": ["."]},
        files={"gone.txt": "x\n", ".gitignore": "cache/"},
    )
    run = lab.start("run", env={"PID": str(os.getpid())})
    eventually(lambda: len(processes_with(f"sleep 604.{os.getpid()}")) == 2, 200)
    assert "is already running" in lab.refused("run", "resume=last")
    run.send_signal(signal.SIGTERM)
    out, _ = run.communicate()
    assert run.returncode == 130 and "leverlab run resume=" in out
    assert not processes_with(f"sleep 604.{os.getpid()}")

    (lab.folder / "go").touch()
    assert lab.run("resume=last")["spent_usd"] == 2
    assert [(trial.passed, trial.diff_lines) for trial in lab.trials()] == [(True, 4)] * 2
    assert (lab.folder / "runs").read_text() == "ran\n" * 2
    assert not list(lab.out.rglob("unscored*"))


def test_a_resume_runs_what_was_stored_whatever_has_been_edited_since(lab, monkeypatch):
    script = f'{PAID}; echo "$2 $0 $MY_KEY" | rev; cat answer.txt .agents/skills/careful/SKILL.md'
    lab.spec(agent=shell_agent(script, model="first", env={"MY_KEY": "one-long-secret"}), k=2, budget_usd=2)
    stopped = lab.run(code=3)
    commit(lab.repo, {"answer.txt": "edited"})
    edited = shell_agent("echo edited", model="second", env={"MY_KEY": "two-long-secret"})
    lab.spec(agent=edited, task={"cases": [{"id": "fix", "prompt": "edited"}]})
    write(lab.folder, {"skills/careful/SKILL.md": "edited"})

    for change in ("k=3", "agent.model=second", "lever=none", "task.test=true", "seed=5"):
        assert "a resume cannot change" in lab.refused("run", "resume=last", change)
    result = lab.run(f"resume={stopped['id']}", "budget_usd=10", "workers=1", "k=2")

    assert result["id"] == stopped["id"] and result["manifest"]["skill_sha256"] == stopped["manifest"]["skill_sha256"]
    assert {trial.model for trial in lab.trials()} == {"first"}
    first, last = (lab.file(trial, "transcript.txt") for trial in lab.trials("careful"))
    assert last == first.replace("one"[::-1] + " ", "two"[::-1] + " ")


@pytest.mark.parametrize(("budget", "workers", "trials"), [(7, 8, 6), (0.5, 4, 2), (12, 3, 12)])
def test_the_budget_counts_trials_under_way_and_keeps_the_arms_even(lab, budget, workers, trials):
    lab.spec(f"sleep 0.1; {PAID}", k=6, budget_usd=budget, workers=workers)
    result = lab.run(code=0 if trials == 12 else 3)
    assert [arm["trials"] for arm in result["arms"]] == [trials // 2] * 2 and result["spent_usd"] == trials
    assert trials == 12 or "budget_usd=" in result["commands"]["resume"]


def test_retries_count_against_the_budget(lab):
    lab.spec(f"{PAID}; exit 75", budget_usd=3, retries=20, workers=1)
    assert lab.run(code=3)["spent_usd"] == 3


def test_a_budget_needs_costs(lab):
    lab.spec(agent={"kind": "command", "argv": ["true"]}, budget_usd=5)
    assert "{usage_file}" in lab.refused("run")
    lab.spec("true", budget_usd=5, k=9)
    assert "reported no cost" in lab.run(code=3)["stopped"]
    assert len(lab.trials()) == 2


@needs("bwrap")  # to mount a small disk
def test_a_full_disk_scores_nothing_wrongly_and_can_be_resumed(lab):
    small = lab.folder / "small"
    early = f"[ $(ls {small}/out/*/*/trials/*/* | wc -l) -lt 8 ]"
    fill = f"{early} || [ -e {lab.folder}/freed ] || cat /dev/zero > {small}/fill"
    lab.spec(f"{fill}; {HAS_SKILL} && {FIX}", k=5, out=str(small / "out"), workers=1, retries=0)
    small.mkdir()
    run = f"{sys.executable} -m pipelines.run json=true"
    steps = f"{run} >first; echo $? >code; rm {small}/fill; touch freed; {run} resume=last >second"
    mounted = ["bwrap", "--dev-bind", "/", "/", "--size", str(30 << 20), "--tmpfs", small, "sh", "-c", steps]
    done = subprocess.run(mounted, env=os.environ | {"PYTHONPATH": str(ROOT)}, capture_output=True, text=True)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    assert (lab.folder / "code").read_text() == "3\n" and "resume=" in done.stderr
    result = json.loads((lab.folder / "second").read_text())
    assert [(arm["trials"], arm["pass_rate"]["value"]) for arm in result["arms"]] == [(5, 0), (5, 1)]


def test_a_torn_line_in_the_journal_costs_only_that_trial(lab):
    lab.spec(PAID, k=2, budget_usd=2)
    lab.run(code=3)
    with Store(lab.out).find("last").journal.file.open("ab") as journal:
        journal.write(b'{"relation": "attempts", "row": {"case_id": "fi')
    assert len(lab.sql("FROM trials")) == 2
    lab.run("resume=last", "budget_usd=null")
    assert len(lab.sql("FROM trials")) == 4
