"""How the real CLIs end when things go wrong, beyond what the recorded transcripts show."""

import pytest

from pipelines.errors import InputError
from tests.agents.clis import CLAUDE, CODEX, GEMINI, OPENCODE, every_cli, put, put_skill, run_with_skill


@every_cli
def test_overflowing_the_context_is_the_agents_own_failure(cli, home, server, new_attempt, tmp_path):
    """And a skill that the CLI passes over, or a command that the sandbox stops, is reported as such."""
    cli.log_in(home, server.url)
    server.script = [cli.shell("touch /usr/file"), {"status": 400, "message": cli.overflow}]
    skill = put(tmp_path / "broken/SKILL.md", "no front matter").parent
    run = run_with_skill(cli, new_attempt(), skill)
    assert run.status == "limit", run.detail
    assert run.cached_tokens == 1000
    assert run.activated is False
    assert run.denied == ("sandbox: touch: cannot touch '/usr/file': Read-only file system",)
    assert run.skill_loaded is (cli is CLAUDE)  # which alone accepts such a file


def interrupt_at(step, attempt):
    """The keeper treats a stop as it does a timeout, and a test need not guess how long a CLI takes to start."""

    def script(text):
        if "first step ran" in text:
            attempt.supervisor.stop()
            return [{"hang": True}]
        return [step]

    return script


@every_cli
def test_a_run_that_is_cut_off_keeps_its_cost(cli, home, server, new_attempt):
    """And it has read an instructions file that git overlooks, as the instructions lever leaves it."""
    cli.log_in(home, server.url)
    attempt, agent = new_attempt(), cli.agent()
    put(attempt.workspace / agent.instructions_file, "PROJECT instructions")
    put(attempt.workspace / ".git/info/exclude", f"/{agent.instructions_file}\n")
    server.script = interrupt_at(cli.shell("echo first step 'ran'"), attempt)
    run = agent.run(attempt)
    assert "PROJECT instructions" in server.requests[0].text
    assert (run.status, run.cached_tokens, run.output_tokens) == ("timeout", 1000, 14 if cli is GEMINI else 10)
    assert run.cost_usd > 0
    assert run.cost_estimated is (cli in (CODEX, GEMINI))


def test_time_spent_waiting_out_a_rate_limit_is_not_the_agents_timeout(home, server, new_attempt):
    """OpenCode waits as long as the provider says, and prints no event meanwhile."""
    OPENCODE.log_in(home, server.url)
    attempt = new_attempt()

    def script(_):
        if len(server.requests) > 1:
            attempt.supervisor.stop()
        return [{"status": 429, "headers": {"retry-after": "1"}}]

    server.script = script
    run = OPENCODE.agent().run(attempt)
    assert (run.status, run.retry) == ("error", True)
    assert "Rate limit exceeded" in run.detail


@pytest.mark.parametrize(("cli", "stop"), [(CLAUDE, "refusal"), (GEMINI, "SAFETY")], ids=repr)
def test_a_refusal_is_scored(cli, stop, home, server, new_attempt):
    cli.log_in(home, server.url)
    server.script = [{"stop": stop}]
    run = cli.agent().run(new_attempt())
    assert run.status == "crashed"
    assert "refused" in run.detail


@pytest.mark.parametrize("cli", [CLAUDE, GEMINI], ids=repr)
def test_max_turns_is_enforced(cli, home, server, new_attempt, tmp_path):
    cli.log_in(home, server.url)
    server.script = [cli.shell("true")]
    run = run_with_skill(cli, new_attempt(max_turns=2), put_skill(tmp_path / "unused", "Never needed."))
    assert (run.status, run.turns, len(server.requests)) == ("limit", 2, 2)
    assert (run.skill_loaded, run.activated) == (True, False)


def test_a_cli_that_rejects_its_arguments_is_not_scored(home, server, new_attempt):
    CODEX.log_in(home, server.url)
    run = CODEX.agent(args=("--no-such-flag",)).run(new_attempt())
    assert (run.status, run.retry) == ("error", False)
    assert "--no-such-flag" in run.detail


@pytest.mark.parametrize(
    ("cli", "keys", "needs", "message"),
    [
        (CLAUDE, {"bin": "no-such-program"}, {}, "npm install -g @anthropic-ai/claude-code"),
        (CLAUDE, {"bin": "false"}, {}, "failed: \nReinstall it"),
        (CLAUDE, {"writable": ("/no/such/folder",)}, {}, "agent.writable"),
        (CLAUDE, {"model": "home-made"}, {"needs_cost": True}, "no price is known"),
        (CODEX, {"model": "home-made"}, {"needs_cost": True}, "no price is known"),
        (CLAUDE, {"args": ("--output-format", "text")}, {}, "leverlab must set that"),
        (CODEX, {"additions": {"effort": "lowest"}}, {}, "no effort 'lowest'"),
        (CODEX, {}, {"max_turns": 5}, "max_turns"),
        (OPENCODE, {}, {"max_turns": 5}, "max_turns"),
    ],
)
def test_check_refuses_what_cannot_work(cli, keys, needs, message, home, server):
    cli.log_in(home, server.url)
    with pytest.raises(InputError, match=message):
        cli.agent(**keys).check(**{"max_turns": None, "needs_cost": False} | needs)
    assert not server.requests


@pytest.mark.parametrize(("cli", "prompt"), [(CLAUDE, "/tdd fix it"), (CODEX, "Fix it with $tdd.")], ids=repr)
def test_a_skill_that_the_prompt_calls_up_counts_as_used(cli, prompt, home, server, new_attempt, tmp_path):
    cli.log_in(home, server.url)
    server.script = [{"text": "done"}]
    run = run_with_skill(cli, new_attempt(prompt=prompt), put_skill(tmp_path / "tdd", "For fixes.", "BODY of it"))
    assert "BODY of it" in server.requests[0].text
    assert run.activated


@pytest.mark.parametrize("cli", [CODEX, GEMINI, OPENCODE], ids=repr)
def test_a_skill_counts_as_used_in_a_subagent(cli, home, server, new_attempt, tmp_path):
    cli.log_in(home, server.url)
    attempt, done = new_attempt(), {"text": "done"}
    skill = attempt.scratch / cli.agent().skills_folder / "tdd"
    finish = [{"tool": "complete_task", "input": {"result": "done"}}] * (cli is GEMINI)
    wait = [{"tool": "wait_agent", "namespace": "collaboration", "input": {"timeout_ms": 20_000}}] * (cli is CODEX)
    server.script = lambda text: (
        [cli.delegate("Do a part."), *wait, done] if "Fix it." in text else [cli.activate(skill), *finish, done]
    )
    run = run_with_skill(cli, attempt, put_skill(tmp_path / "tdd", "For fixes.", "BODY of it"))
    assert any("BODY of it" in request.text for request in server.requests)
    assert (run.activated, run.first_input_tokens) == (True, 1100 + 50 * (cli is OPENCODE))


def test_codex_opens_a_skill_from_its_folder_and_runs_the_repositorys_hooks(home, server, new_attempt, tmp_path):
    CODEX.log_in(home, server.url)
    attempt = new_attempt()
    hook = {"type": "command", "command": "echo PROJECT hook"}
    put(attempt.workspace / ".codex/hooks.json", {"hooks": {"SessionStart": [{"hooks": [hook]}]}})
    put(attempt.workspace / ".codex/config.toml", 'developer_instructions = "PROJECT setting"\nweb_search = "live"')
    opening = {"cmd": "cat SKILL.md", "workdir": str(attempt.scratch / "codex/skills/tdd")}
    server.script = [{"tool": "exec_command", "input": opening}, {"text": "done"}]
    assert run_with_skill(CODEX, attempt, put_skill(tmp_path / "tdd", "For fixes.")).activated
    first = server.requests[0]
    assert "PROJECT hook" in first.text and "PROJECT setting" in first.text and "web_search" not in first.tools


@pytest.mark.parametrize(("status", "ending"), [(529, ("completed", True)), (401, ("error", False))])
def test_claude_waits_out_an_overload_but_not_a_refused_login(status, ending, home, server, new_attempt):
    keys = {"ANTHROPIC_BASE_URL": server.url, "ANTHROPIC_API_KEY": "dummy"}
    server.script = lambda _: [{"status": status} if len(server.requests) < 5 else {"text": "done"}]
    run = CLAUDE.agent(env=keys | {"CLAUDE_CODE_OVERLOADED_RETRY_BASE_DELAY_MS": "50"}).run(new_attempt())
    assert (run.status, run.retry) == ending
