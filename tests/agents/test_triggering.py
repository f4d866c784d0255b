"""Trigger-only attempts end as soon as it is known whether the skill fires."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from pipelines.agents.events import GrowingFile
from pipelines.agents.triggering import TRIGGER_TURNS
from pipelines.system.supervisor import Supervisor, shell
from tests.agents.clis import CLAUDE, CODEX, every_cli, put_skill, with_skill

HANG = {"hang": True}  # so that a test need not race the CLI: an attempt that is not ended times out


@pytest.fixture
def trigger(home, server, new_attempt, tmp_path):
    def run(cli, steps, **keys):
        cli.log_in(home, server.url)
        skill, agent = put_skill(tmp_path / "tdd", "For fixes."), cli.agent()
        attempt = with_skill(agent, new_attempt(trigger_only=True, timeout=60, **keys), skill)
        server.script = steps(attempt.scratch / agent.skills_folder / "tdd", attempt)
        return agent.run(attempt)

    return run


@every_cli
def test_it_ends_once_the_skill_has_fired_even_in_the_last_turn(cli, trigger):
    idle = [cli.shell("true")] * (TRIGGER_TURNS - 1)
    run = trigger(cli, lambda skill, _: [*idle, cli.activate(skill), HANG])
    assert (run.status, run.activated, run.turns) == ("completed", True, TRIGGER_TURNS)
    assert "fired" in run.detail
    assert run.cached_tokens == 1000 * TRIGGER_TURNS
    assert run.cost_usd > 0


@every_cli
def test_it_ends_after_a_few_turns_and_a_failed_call_is_no_firing(cli, trigger, server):
    def steps(skill, _):
        failing = cli.shell(f"false {skill}/SKILL.md") if cli is CODEX else cli.activate(skill.with_name("other"))
        work = [cli.shell(f"sleep {int(step >= TRIGGER_TURNS - 1)}; echo {step}") for step in range(29)]
        return [failing, *work, {"text": "done"}]

    run = trigger(cli, steps)
    assert (run.status, run.activated, run.skill_loaded) == ("completed", False, True)
    assert "without the skill" in run.detail
    assert TRIGGER_TURNS <= len(server.requests) < 2 * TRIGGER_TURNS
    assert len(server.requests) - 1 <= run.cached_tokens / 1000 <= len(server.requests)
    assert run.cost_usd > 0


@pytest.mark.parametrize(("cli", "prompt"), [(CLAUDE, "/tdd fix it"), (CODEX, "Fix it with $tdd.")], ids=repr)
def test_a_skill_that_the_prompt_calls_up_needs_one_turn(cli, prompt, trigger):
    run = trigger(cli, lambda *_: [cli.shell("true"), HANG], prompt=prompt)
    assert (run.status, run.activated, run.cached_tokens) == ("completed", True, 1000)
    assert run.cost_usd > 0


def test_a_providers_error_is_still_an_error(trigger):
    run = trigger(CODEX, lambda *_: [{"status": 500}], prompt="Fix it with $tdd.")
    assert (run.status, run.retry) == ("error", True)


def test_an_interruption_is_not_a_completed_run(trigger):
    def steps(_, attempt):
        return lambda _: attempt.supervisor.stop() or [HANG]

    assert trigger(CLAUDE, steps).status == "timeout"


def test_only_the_watched_command_is_ended_and_its_keeper_serves_again(tmp_path):
    with Supervisor() as supervisor, ThreadPoolExecutor() as pool:

        def run(command, **keys):
            return supervisor.run(shell(command), cwd=tmp_path, env=None, timeout=30, stdout=tmp_path / "log", **keys)

        other = pool.submit(run, "until [ -e go ]; do sleep 0.02; done")
        ended = run("sleep 60", until=lambda: True)
        assert (ended.cut_short, ended.stopped, ended.timed_out, ended.ok) == (True, False, False, False)
        assert run("sleep 0.1; touch go", until=lambda: False).ok
        assert other.result().ok


def test_an_event_that_is_half_written_is_read_once_it_is_whole(tmp_path):
    growing, seen = GrowingFile(file := tmp_path / "stdout"), []
    text = json.dumps({"n": 1}) + "\n" + json.dumps({"n": 2}) + "\n"
    for length in range(len(text) + 1):
        file.write_text(text[:length])
        seen += [event["n"].count for event in growing.new_events()]
    assert seen == [1, 2]
