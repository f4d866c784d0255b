"""Kinds of agent and lever from a user's package."""

import pytest

from pipelines.spec import composition
from tests.lab import write

MODULE = """
    from pipelines.agents.command import Command
    from pipelines.levers.none import NoLever

    class Echo(Command):
        add_skill = None

        @property
        def argv(self):
            return ["sh", "-c", 'echo "$0"; echo {\\"cost_usd\\": 1} > $1', repr(self.spec.options), "{usage_file}"]

    class Mine(NoLever):
        def arms(self, cases):
            return super().arms(cases)[:: self.spec.lever.options["step"]]
"""


def forget_kinds():
    composition.config_packages.cache_clear()
    composition.kinds.cache_clear()
    composition.addition_levers.cache_clear()


@pytest.fixture(autouse=True)
def package(tmp_path, monkeypatch):
    files = {
        "own/__init__.py": MODULE,
        "own/conf/__init__.py": "",
        "own/conf/agent/echo.yaml": "{_target_: own.Echo, kind: echo, depth: 1, loud: false, tags: [], api_key: null}",
        "own/conf/lever/model.yaml": "{_target_: own.Mine, kind: model, step: -1}",
        "own-1.dist-info/METADATA": "Name: own\nVersion: 1\n",
        "own-1.dist-info/entry_points.txt": "[leverlab.conf]\nown = own.conf\n",
    }
    monkeypatch.syspath_prepend(write(tmp_path / "site", files))
    forget_kinds()
    yield
    forget_kinds()


def test_own_keys_are_typed_stored_without_secrets_and_resumed_and_an_own_lever_wins(lab):
    lab.spec(agent={"kind": "echo", "loud": "yes", "api_key": "a-long-secret"}, lever="model", k=2, budget_usd=2)
    lab.run("agent.depth=3", "agent.tags=fast", code=3)
    assert "a-long-secret" not in next(lab.out.rglob("plan.json")).read_text()
    assert "a resume cannot change agent.depth" in lab.refused("run", "resume=last", "agent.depth=4")
    assert [arm["name"] for arm in lab.run("resume=last", "budget_usd=9")["arms"]] == ["twin", "baseline"]
    assert {lab.file(trial, "transcript.txt") for trial in lab.trials()} == {
        "{'depth': 3, 'loud': True, 'tags': ['fast'], 'api_key': '[redacted]'}\n"
    }


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("agent.depth=deep", "agent.depth is 'deep'. Set it to a whole number"),
        ("agent.dept=1", "Did you mean depth?"),
        ("agent.options={depth:1}", "unknown key agent.options"),
        ("k=1", "the agent echo takes no skill"),
    ],
)
def test_what_an_own_kind_cannot_take_is_refused(offline_lab, override, words):
    offline_lab.spec(agent="echo")
    assert words in offline_lab.refused("run", override)
