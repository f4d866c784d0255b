"""A `command` agent with `sandbox: true`."""

import pytest
import yaml

from conf.schema import AgentSpec
from pipelines.agents import make_agent
from pipelines.errors import InputError
from pipelines.sandboxes import Bubblewrap
from tests.agents.clis import LOGIN, ROOT, put

SCRIPT = """
import os, pathlib, sys
prompt, usage, *others = map(pathlib.Path, sys.argv[1:])
usage.write_text('{"turns": 3}')
home = pathlib.Path.home()
seen = [name for name in ("project/answer", "other/.env", "data/a") if (home / name).exists()]
(home / "shared/a").write_text("")
(home / "b").write_text("")
print(prompt.read_text(), *seen, *(name for name in ("GRANTED_TOKEN", "OTHER_TOKEN") if name in os.environ))
"""


def command_agent(**keys):
    return make_agent(AgentSpec(**yaml.safe_load((ROOT / "conf/agent/command.yaml").read_text()) | keys))


def test_it_has_its_script_and_what_is_granted_and_nothing_else(home, new_attempt, monkeypatch):
    monkeypatch.setenv("OTHER_TOKEN", LOGIN)
    for name in ("project/answer", "other/.env", "data/a", "shared/old"):
        put(home / name, "")
    script = put(home / "project/agent.py", SCRIPT)
    agent = command_agent(
        argv=["python", str(script), "{prompt_file}", "{usage_file}"],
        sandbox=True,
        env={"GRANTED_TOKEN": LOGIN},
        readable=[str(home / "data")],
        writable=[str(home / "shared")],
    )
    assert agent.check(max_turns=None, needs_cost=False) == []
    run = agent.run(new_attempt([script.parent]))
    assert (run.detail, run.reply, run.turns) == (None, "Fix it. data/a GRANTED_TOKEN", 3)
    assert [(home / name).exists() for name in ("shared/a", "b")] == [True, False]


@pytest.mark.parametrize("network", [False, True])
def test_the_network_is_its_to_use_only_where_it_is_granted(network, new_attempt, server):
    connect = ["python", "-c", f"import socket; socket.create_connection(('127.0.0.1', {server.server_port}))"]
    assert (
        command_agent(argv=["true"], sandbox=True, network=network).run_confined(connect, new_attempt()).ok == network
    )


def test_it_is_refused_without_a_working_sandbox_and_has_none_by_default(monkeypatch, new_attempt):
    monkeypatch.setattr(Bubblewrap, "fault", lambda _: "it is broken.")
    with pytest.raises(InputError, match=r"it is broken.*agent.sandbox=false"):
        command_agent(argv=["true"], sandbox=True).check(max_turns=None, needs_cost=False)
    agent = command_agent(argv=["true"])
    assert "no sandbox" in agent.check(max_turns=None, needs_cost=False)[0]
    assert agent.run_confined(["true"], new_attempt()) is None
