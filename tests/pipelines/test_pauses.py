"""A pause is not a command's time, and a busy machine is no pause."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from pipelines.system import keeper
from pipelines.system.supervisor import Supervisor, shell
from tests.lab import eventually


def test_a_command_paused_for_longer_than_its_timeout_goes_on(tmp_path):
    script, timeout = "echo $$ > pid; until [ -e go ]; do sleep .05; done", 1.5
    with Supervisor() as supervisor, ThreadPoolExecutor() as pool:
        options = {"cwd": tmp_path, "env": None, "timeout": timeout, "stdout": tmp_path / "log"}
        running = pool.submit(supervisor.run, shell(script), **options)
        command = psutil.Process(
            int(eventually(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text()))
        )
        for process in (paused := [command.parent(), command]):
            process.send_signal(signal.SIGSTOP)
        time.sleep(timeout + 0.2)
        (tmp_path / "go").touch()
        for process in paused:
            process.send_signal(signal.SIGCONT)
        done = running.result()
    assert done.ok and done.seconds < timeout


@pytest.mark.parametrize(
    ("queued", "swapped", "continued", "gap", "counted"),
    [
        (0, 0, False, 600, 0.1),  # frozen
        (0, 3, False, 10, 10),  # short of memory
        (600, 0, False, 600, 600),  # starved of a processor
        (5, 0, True, 600, 5.1),
        (None, 0, True, 10, 0.1),  # a kernel that keeps no count
        (None, 0, False, 10, 10),
        (None, 0, False, 600, 0.1),
    ],
)
def test_only_a_gap_that_a_busy_machine_does_not_explain_is_a_pause(
    monkeypatch, queued, swapped, continued, gap, counted
):
    with monkeypatch.context() as patch:
        patch.setattr(keeper, "queued_seconds", iter([queued and 0, queued]).__next__)
        patch.setattr(keeper, "page_faults", iter([0, swapped]).__next__)
        patch.setattr(keeper.time, "monotonic", iter([0, gap]).__next__)
        clock = keeper.Clock()
        keeper.note_signal(signal.SIGCONT if continued else signal.SIGCHLD, None)
        seconds = clock.seconds()
    assert seconds == pytest.approx(counted)
