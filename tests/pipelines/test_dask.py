"""A real scheduler and two worker processes, each with a home and a temporary folder of its own."""

import asyncio
import json
import os
import subprocess
import sys
from collections import Counter
from threading import Event
from types import SimpleNamespace

import pytest

from pipelines.runners.dask import DaskRunner
from tests.graders.model import grader, says
from tests.lab import FIX, HAS_SKILL, ROOT, eventually, processes_with, write


@pytest.fixture
def cluster(tmp_path):
    def start(name, *arguments):
        (home := tmp_path / name).mkdir()
        env = {"PATH": os.environ["PATH"], "HOME": str(home), "TMPDIR": str(home), "PYTHONPATH": str(ROOT), "WHO": name}
        command = [sys.executable, "-m", "dask", *arguments, "--scheduler-file", tmp_path / "scheduler.json"]
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        with (home / "log").open("w") as log:
            return subprocess.Popen([*command, *local], env=env, cwd=home, stderr=log)

    processes = {"scheduler": start("scheduler", "scheduler", "--port", "0")}
    processes |= {name: start(name, "worker", "--nthreads", "2", "--no-nanny") for name in ("one", "two")}
    try:
        eventually(lambda: all("Registered to" in (tmp_path / name / "log").read_text() for name in ("one", "two")))
        yield json.loads((tmp_path / "scheduler.json").read_text())["address"], processes
    finally:
        for process in processes.values():
            process.kill()
            process.wait()


def test_a_dead_worker_costs_only_its_running_trials_and_a_dead_caller_stops_the_agents(lab, cluster):
    address, processes = cluster
    marker = f"sleep 600.{os.getpid()}"
    script = f"""
        echo $WHO $PWD $CALLERS_KEY; echo $WHO >> {lab.folder}/started
        if [ -e {lab.folder}/hang-$WHO ]; then sleep 600.$PID; fi
        {HAS_SKILL} && {FIX}; true
    """
    write(lab.folder, {"hidden/check.sh": "grep -qx right answer.txt", "hang-one": ""})
    lab.spec(
        script.replace("$PID", '""' + str(os.getpid())),
        task={"hidden": "hidden", "test": "sh check.sh"},
        k=6,
        workers=4,
    )
    on_cluster = ("run", "runner=dask", f"runner.address={address}", "json=true")

    run = lab.start(*on_cluster, own_server=True, env={"CALLERS_KEY": "stays-here"})
    eventually(lambda: processes_with(marker) or run.poll() is not None, 200)
    # The caller's files are gone: the workers must have all that they need.
    for name in ("repo", "skills", "hidden"):
        (lab.folder / name).rename(lab.folder / f"{name}-away")
    processes["one"].kill()
    out, err = run.communicate()

    assert run.returncode == 0, err
    assert json.loads(out)["complete"] and json.loads(out)["comparisons"][0]["verdict"] == "better"
    assert Counter((trial.arm, trial.passed) for trial in lab.trials()) == {
        ("baseline", False): 6,
        ("careful", True): 6,
    }
    assert len((lab.folder / "started").read_text().split()) <= 12 + 4
    for trial in lab.trials():
        who, workspace = lab.file(trial, "transcript.txt").split()
        assert who == "two" and workspace.startswith(str(lab.folder / "two"))
    assert not processes_with(marker)

    for name in ("repo", "skills", "hidden"):
        (lab.folder / f"{name}-away").rename(lab.folder / name)
    (lab.folder / "hang-two").touch()
    run = lab.start(*on_cluster)
    eventually(lambda: processes_with(marker) or run.poll() is not None, 200)
    assert run.poll() is None, run.communicate()
    run.kill()
    run.communicate()
    eventually(lambda: not processes_with(marker) and not list((lab.folder / "two").glob("leverlab-*")))


def test_no_scheduler_is_a_spec_error(offline_lab):
    offline_lab.spec()
    assert "Start one with `dask scheduler`" in offline_lab.refused("run", "runner=dask")


def test_commands_grade_on_the_workers_and_rubrics_here(lab, cluster):
    graders = [{"kind": "command", "run": "grep -q facts notes.md $LEVERLAB_ANSWER"}, says("facts")]
    write(lab.folder, {"start/notes.md": "facts"})
    task = {"repo": "none", "test": None, "files": "start", "graders": graders}
    lab.spec(f"! {HAS_SKILL} || cat notes.md", task=task, grader=grader(lab))
    run = lab.start("run", "runner=dask", f"runner.address={cluster[0]}")
    assert run.communicate() and run.returncode == 0
    assert {(trial.arm, trial.score) for trial in lab.trials()} == {("baseline", 0.5), ("careful", 1)}


def test_a_result_that_is_slow_to_fetch_is_not_lost_nor_are_later_ones():
    from distributed import Client

    class SlowScheduler(Client):
        async def _gather_remote(self, *arguments):
            await asyncio.sleep(0.7)
            return await super()._gather_remote(*arguments)

    with SlowScheduler(processes=False, n_workers=1, dashboard_address=None, set_as_default=False) as client:
        runner = SimpleNamespace(client=client, harness=SimpleNamespace(supervisor=SimpleNamespace(stopping=Event())))
        assert [DaskRunner.awaited(runner, client.submit(abs, -number)) for number in (1, 2)] == [1, 2]
