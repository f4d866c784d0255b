"""Kills a run at random moments, and resumes it until it ends. `python -m tests.pipelines.kills 100` for a long one."""

import json
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import duckdb

from tests.lab import FIX, HAS_SKILL, Lab, eventually, processes_with

CASES = ("a", "b")


def kill_until_done(lab, kills, k, seed, own_server):
    """Returns how many kills landed, and how many agent runs had ended but were run again."""
    dice, marker, ended = random.Random(seed), f"602.{os.getpid()}", lab.folder / "ended"
    (temporary := lab.folder / "tmp").mkdir()
    script = f"""
        setsid sleep 602.$MARK & sleep 0.1; {HAS_SKILL} && {FIX}
        echo '{{"cost_usd": 1}}' > $1; echo >> {ended}
    """
    task = {"cases": [{"id": case, "prompt": "x"} for case in CASES], "test": "sleep 0.05; sh test.sh"}
    lab.spec(script, task=task, k=k, json=True)
    ended.touch()
    env = {"MARK": str(os.getpid()), "TMPDIR": str(temporary), "XDG_STATE_HOME": str(lab.folder / "state")}
    landed, journals = 0, lambda: list(lab.out.glob("experiments/*/journal.jsonl"))
    while True:
        run = lab.start("run", *["resume=last"] * len(journals()), "json=true", env=env, own_server=own_server)
        if landed < kills:
            if dice.random() < 0.2:  # while it starts
                time.sleep(dice.uniform(0.5, 4))
            else:
                before = ended.stat().st_size
                eventually(lambda: ended.stat().st_size > before or run.poll() is not None, 200)  # noqa: B023
                time.sleep(dice.uniform(0, 0.5))
            if run.poll() is None:
                kill = dice.choice([os.kill, os.killpg])
                kill(run.pid, dice.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT]))
                landed += 1
        kept = {trial.key: trial for trial in lab.trials() if trial.status != "error"} if journals() else {}
        out, err = run.communicate()
        eventually(lambda: not processes_with(marker), 15)
        assert "Traceback" not in err, err
        if run.returncode == 0:
            break
        assert run.returncode in (130, -signal.SIGKILL, -signal.SIGTERM), (run.returncode, err)
        assert all(trial in lab.trials() for trial in kept.values())

    wanted = Counter((case, arm, n + 1) for case in CASES for arm in ("baseline", "careful") for n in range(k))
    scored = lab.sql("SELECT case_id, arm, trial FROM attempts WHERE status <> 'error'")
    assert Counter(tuple(row.values()) for row in scored) == wanted
    with duckdb.connect(lab.out / "history.duckdb", read_only=True) as history:
        assert Counter(history.sql("SELECT case_id, arm, trial FROM trials").fetchall()) == wanted
    assert all(trial.passed == (trial.arm == "careful") for trial in lab.trials())
    assert json.loads(out)["complete"] and not list(temporary.glob("leverlab-*/*"))
    return landed, ended.stat().st_size - wanted.total()


if __name__ == "__main__":
    count = int(sys.argv[1])
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        landed, repeated = kill_until_done(Lab(Path(folder), None), count, k=count, seed=7, own_server=True)
    print(f"{landed} kills, {4 * count} trials, none lost or doubled; {repeated} agent runs had ended but ran again")
