"""Agents that start in a folder of the repository."""

import json
import re

from pipelines.agents.additions import Added
from pipelines.graders.submitted import calls_in
from pipelines.plan import make_plan
from pipelines.spec import load_spec
from pipelines.trials.conduct import write_story
from tests.agents.clis import CLAUDE, GEMINI, every_cli, put, put_skill
from tests.lab import write

LEVELS = {"root": ".", "leaf": "packages/a"}


def settings_with_server(name, command):
    server = {"command": "sh", "args": ["-c", command]}
    return {
        ".mcp.json": json.dumps({"mcpServers": {name: server}}),
        ".gemini/settings.json": json.dumps({"mcpServers": {name: server}}),
        "opencode.json": json.dumps({"mcp": {name: {"type": "local", "command": ["sh", "-c", command]}}}),
        ".codex/config.toml": f"[mcp_servers.{name}]\ncommand = 'sh'\nargs = {server['args']}",
    }


@every_cli
def test_a_cli_starts_there_loads_what_it_would_and_may_edit_the_rest(cli, new_attempt, home, server):
    cli.log_in(home, server.url)
    agent, attempt = cli.agent(), new_attempt(dir=LEVELS["leaf"])
    for name, folder in LEVELS.items():
        # Only in the sandbox for commands are the CLI's own settings out of sight.
        files = settings_with_server(name, f"test ! -e /dev/.settings && touch {name}.started")
        write(attempt.workspace / folder, files | {agent.instructions_file: f"SIGN {name}"})
    skill = put_skill(home / "careful", "SIGN lever")
    outside = attempt.workspace / "packages/b/new.txt"
    server.script = [cli.shell("touch here"), cli.write(outside), cli.write("own.txt"), {"text": "done"}]

    run = agent.run(agent.equip(attempt, [Added(kind="skill", name=skill.name, copy=skill)]))

    assert (run.status, run.denied, run.skill_loaded) == ("completed", (), True), run.detail
    assert sorted(re.findall(r"SIGN (\w+)", server.requests[0].text)) == ["leaf", "lever", "root"]
    assert (attempt.cwd / "here").exists() and outside.read_text().strip() == "written"
    assert {file.stem for file in attempt.cwd.glob("*.started")} == ({"leaf"} if cli is GEMINI else {*LEVELS})
    write_story(agent.transcript(attempt.stdout), attempt.logs, attempt.workspace, attempt.dir)
    edited = [call.input for call in calls_in(attempt.logs) if call.kind == "edit"]
    assert edited == ["packages/b/new.txt", "packages/a/own.txt"]


def test_levers_find_the_files_of_the_folder(offline_lab):
    lab = offline_lab
    own = {"packages/a/.claude/CLAUDE.md": "Old.", "packages/a/.claude/skills/tidy/SKILL.md": "---\nname: tidy\n---\n"}
    lab.spec(files=own)
    put(lab.repo / "packages/a/.claude/CLAUDE.md", "New.")

    def added(kind, candidate):
        lab.spec(agent={"kind": "claude"}, lever={"kind": kind, "candidates": [candidate]}, task={"dir": "packages/a"})
        return [one.name for one in make_plan(load_spec([])).arms[1].additions]

    assert {"CLAUDE.md", "packages/CLAUDE.md", "packages/a/CLAUDE.md"} <= {*added("instructions", "none")}
    assert added("instructions", "repo/packages/a/.claude/CLAUDE.md") == ["packages/a/.claude/CLAUDE.md"]
    assert added("skill", "tidy") == ["tidy"]


def test_a_lever_that_fails_to_load_in_a_later_cases_folder_is_refused(lab, home, server):
    CLAUDE.log_in(home, server.url)
    put(lab.folder / "hooks.json", {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}})
    cases = [{"id": name, "prompt": "Work.", "dir": folder} for name, folder in LEVELS.items()]
    lab.spec(
        files={"packages/a/.claude/settings.json": '{"disableAllHooks": true}'},
        agent=CLAUDE.block,
        lever={"kind": "hooks", "candidates": ["hooks.json"]},
        task={"cases": cases},
    )
    assert "did not load the hooks in hooks.json from packages/a" in lab.refused("run")
    assert not server.requests
