"""What the real CLIs show of their tool calls and their answer."""

import threading
import time

import pytest

from conf.schema import AgentSpec
from pipelines.agents import make_agent
from pipelines.agents.events import events
from scorers.calls import ToolCall
from tests.agents.clis import CLAUDE, CODEX, GEMINI, OPENCODE, every_cli, put

LONG_ANSWER = " ".join(f"wörd{number}" for number in range(11_000))
SEARCHING = {CLAUDE: {"args": ("--allowedTools=Grep",)}}


def calls(agent, attempt):
    return [piece for piece in agent.transcript(attempt.stdout) if isinstance(piece, ToolCall)]


@every_cli
def test_calls_have_their_kinds_and_the_answer_is_the_main_agents_whole(cli, home, server, new_attempt):
    cli.log_in(home, server.url)
    agent, attempt = cli.agent(network=True, **SEARCHING.get(cli, {})), new_attempt()
    file = attempt.workspace / "a.txt"
    steps = [cli.write(file), cli.edit(file), *([cli.search("edi.ed")] if agent.shows("search") else [])]
    steps += [cli.delegate("Do a part."), {"text": LONG_ANSWER}]
    part = {"tool": "complete_task", "input": {"result": {"response": "part"}}} if cli is GEMINI else {"text": "part"}
    server.script = lambda text: steps if "Fix it." in text else [part]
    run = agent.run(attempt)
    assert (run.status, file.read_text().strip()) == ("completed", "edited")
    assert run.reply == agent.answer_in(attempt.stdout) == LONG_ANSWER
    *first, delegation = made = calls(agent, attempt)
    searches = [] if cli is CODEX else [("search", "edi.ed")]
    assert [(call.kind, call.input) for call in first] == [("edit", str(file))] * 2 + searches
    assert delegation.kind == "subagent"
    assert delegation.input == "Do a part." or cli is CODEX  # which does not print it for this model
    assert all(agent.shows(call.kind) and agent.shows(call.tool) for call in made)
    if cli is CLAUDE:  # most of its tools are sent only on request; "Task" is how it lists Agent
        listed = {tool.text for event in events(attempt.stdout) for tool in event["tools"]}
        assert listed - {"Task"} == set(agent.account.tools) - {"Agent"}
    elif cli is not CODEX:  # whose events name few of its tools
        assert set(server.requests[0].tools) <= set(agent.tool_names)


@every_cli
def test_a_call_that_was_cut_off_is_shown(cli, home, server, new_attempt):
    cli.log_in(home, server.url)
    agent, attempt, command = cli.agent(), new_attempt(), "sleep 0.5; touch begun; sleep 100"
    server.script = [cli.shell(command)]

    def stop_when_begun():
        while not ((attempt.workspace / "begun").exists() or attempt.supervisor.stopping.is_set()):
            time.sleep(0.02)
        attempt.supervisor.stop()

    threading.Thread(target=stop_when_begun).start()
    assert agent.run(attempt).status == "timeout"
    assert [(call.kind, call.input) for call in calls(agent, attempt)] == [("shell", command)]


def test_a_subagents_last_words_are_not_the_answer(tmp_path):
    line = '{"type": "assistant", "parent_tool_use_id": %s, "message": {"content": [{"type": "text", "text": "%s"}]}}\n'
    stdout = put(tmp_path / "stdout", line % ("null", "mine") + line % ('"call"', "theirs"))
    assert CLAUDE.agent().answer_in(stdout) == "mine"


@pytest.mark.parametrize(
    ("cli", "keys", "shown", "not_shown"),
    [
        (CLAUDE, {}, "shell read edit skill subagent Bash TaskCreate mcp mcp__a__b", "web search Grep Task bash"),
        (CLAUDE, {"network": True}, "web WebFetch", "search"),
        (CLAUDE, {"args": ("--disallowedTools", "Grep")}, "shell", "search"),
        (CODEX, {}, "shell edit skill subagent mcp apply_patch", "read search web web_search view_image"),
        (GEMINI, {}, "search read_file write_todos mcp_a_b", "web web_fetch read_many_files"),
        (OPENCODE, {}, "search edit write server_tool", "web apply_patch"),
        (OPENCODE, {"model": "openai/gpt-5.4"}, "apply_patch edit", "write"),
    ],
    ids=str,
)
def test_an_agent_shows_the_tools_that_it_has(cli, keys, shown, not_shown):
    assert list(filter(cli.agent(**keys).shows, f"{shown} {not_shown}".split())) == shown.split()


def test_a_command_agent_shows_no_tool_and_answers_with_its_output(tmp_path):
    agent = make_agent(AgentSpec(_target_="pipelines.agents.command.Command", kind="command"))
    assert not (agent.shows("shell") or agent.tool_names)
    assert agent.answer_in(put(tmp_path / "stdout", '{"text": "hi"}\nbye\n')) == '{"text": "hi"}\nbye'
