import json
import subprocess
from shutil import copytree

from tests.agents.clis import CLAUDE, ROOT
from tests.agents.conftest import home, server  # noqa: F401


def test_claude_code_installs_it_and_offers_the_skill_and_the_reviewer(home, server, tmp_path, monkeypatch):  # noqa: F811
    def claude(*arguments):
        done = subprocess.run(
            [CLAUDE.block["bin"], *arguments], cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-key")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
    for folder in (".claude-plugin", "plugin"):
        copytree(ROOT / folder, tmp_path / "checkout" / folder)
    claude("plugin", "marketplace", "add", str(tmp_path / "checkout"))
    claude("plugin", "install", "leverlab@leverlab")
    server.script = [{"tool": "Skill", "input": {"skill": "leverlab:is-it-better"}}, {"text": "done"}]
    output = claude("-p", "Is this better?", "--output-format", "stream-json", "--verbose", "--allowedTools", "Skill")
    start = next(event for event in map(json.loads, output.splitlines()) if event.get("subtype") == "init")
    assert "leverlab:is-it-better" in start["skills"]
    assert "leverlab:reviewer" in start["agents"]
    assert any("leverlab propose --yes" in request.text for request in server.requests)
