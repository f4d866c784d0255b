"""`init`, `quick` and `propose` recognise each piece of an agent's set-up."""

import json

import pytest

from pipelines.authoring.existing import read_spec
from pipelines.authoring.finding import piece_at
from pipelines.plan import make_plan
from tests.lab import SKILL, commit, write


def servers(*names):
    return json.dumps({"mcpServers": {name: {"command": name} for name in names}})


def settings(command=None, **keys):
    hooks = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}} if command else {}
    return json.dumps(hooks | keys)


CLAUDE, RULES = ".claude/settings.json", "Keep it short.\n" * 9
PLUGIN = {".claude-plugin/plugin.json": '{"name": "pack"}', "skills/careful/SKILL.md": SKILL}
SCRIPTED = {CLAUDE: settings('"$CLAUDE_PROJECT_DIR"/.claude/hooks/a.sh'), ".claude/hooks/a.sh": "true"}


def planned(lab):
    plan = make_plan(read_spec(lab.folder / "leverlab.yaml"))
    assert not plan.twins
    return plan


@pytest.mark.parametrize(
    ("files", "lever", "agent", "said"),
    [
        (PLUGIN, "plugin", "claude", "Skills: skills/careful"),
        ({"ext/gemini-extension.json": '{"name": "ext"}'}, "plugin", "gemini", "Plugins: ext"),
        ({"SKILL.md": SKILL}, "skill", None, "Skills: ."),
        ({".mcp.json": servers("a"), "CLAUDE.md": RULES}, "mcp", None, "Instructions: CLAUDE.md"),
        ({".codex/hooks.json": settings("true")}, "hooks", "codex", "Hooks: .codex/hooks.json"),
        ({"pkg/GEMINI.md": RULES, "pkg/a.py": ""}, "instructions", "gemini", "Instructions: pkg/GEMINI.md"),
        ({CLAUDE: settings(model="opus"), "tests/fixtures/.mcp.json": servers("a")}, "none", None, "Skills: none"),
    ],
)
def test_init_finds_a_lever(offline_lab, files, lever, agent, said):
    commit(offline_lab.folder, files)
    assert said in offline_lab.command("init").out
    spec = planned(offline_lab).spec
    assert (spec.lever.kind, spec.agent.kind) == (lever, agent or spec.agent.kind)


@pytest.mark.parametrize(
    ("before", "change", "lever", "arms", "goal"),
    [
        (PLUGIN, {"skills/careful/SKILL.md": SKILL + "More.\n"}, "skill", ("baseline", "careful"), "better"),
        (PLUGIN, {"commands/go.md": "Go.", "skills/careful/a.md": ""}, "plugin", ("baseline", "pack"), "better"),
        ({"a": ""}, {".mcp.json": servers("a")}, "mcp", ("baseline", "mcp"), "better"),
        ({".mcp.json": servers("a")}, {".mcp.json": servers("a", "b")}, "mcp", ("baseline", "mcp"), "better"),
        ({".mcp.json": servers("a")}, {".mcp.json": None}, "mcp", ("baseline", "mcp"), "better"),
        ({CLAUDE: "{}"}, {CLAUDE: settings("true")}, "hooks", ("baseline", "settings"), "better"),
        (SCRIPTED, {".claude/hooks/a.sh": "false"}, "hooks", ("baseline", "settings"), "better"),
        ({"CLAUDE.md": RULES}, {"CLAUDE.md": RULES * 2}, "instructions", ("baseline", "CLAUDE"), "better"),
        ({"CLAUDE.md": RULES * 2}, {"CLAUDE.md": RULES}, "instructions", ("baseline", "CLAUDE"), "cheaper"),
        ({"CLAUDE.md": RULES}, {"CLAUDE.md": None}, "instructions", ("CLAUDE", "none"), "cheaper"),
        ({"a": ""}, {"pkg/AGENTS.md": RULES}, "instructions", ("none", "AGENTS"), "better"),
        ({"CLAUDE.md": "@a.md", "a.md": "A."}, {"a.md": RULES}, "instructions", ("baseline", "a"), "better"),
        (
            {CLAUDE: settings("true")},
            {CLAUDE: settings("true", effortLevel="low")},
            "effort",
            ("medium", "low"),
            "cheaper",
        ),
        (
            {".codex/config.toml": "model = 'gpt-5'"},
            {".codex/config.toml": "model = 'gpt-5-mini'"},
            "model",
            ("gpt-5", "gpt-5-mini"),
            "cheaper",
        ),
    ],
)
@pytest.mark.parametrize("is_committed", [False, True])
def test_propose_tries_a_change_against_what_it_replaces(offline_lab, before, change, lever, arms, goal, is_committed):
    commit(offline_lab.folder, before)
    (commit if is_committed else write)(offline_lab.folder, change)
    done = offline_lab.command("propose", "--yes")
    assert done.code == 0, done.err
    plan = planned(offline_lab)
    assert (plan.spec.lever.kind, tuple(arm.name for arm in plan.arms), plan.spec.goal) == (lever, arms, goal)
    if lever == "instructions":
        assert {one.name for arm in plan.arms for one in arm.additions} == set(change)


@pytest.mark.parametrize(
    ("given", "lever"),
    [
        ("pack", "plugin"),
        ("pack/skills", "skill"),
        ("a.json", "mcp"),
        ("b.json", "hooks"),
        ("short.md", "instructions"),
    ],
)
def test_quick_goes_by_what_the_path_holds(offline_lab, given, lever):
    write(offline_lab.folder / "pack", PLUGIN)
    write(offline_lab.folder, {"a.json": servers("a"), "b.json": settings("true"), "short.md": RULES})
    assert piece_at(given, offline_lab.folder).lever == lever


@pytest.mark.parametrize(
    ("overrides", "goal"),
    [
        ("lever=model lever.baseline=opus lever.candidates=[haiku]", "cheaper"),
        ("lever=model lever.baseline=haiku lever.candidates=[opus]", "better"),
        ("lever=effort lever.candidates=low", "cheaper"),
        ("lever=instructions lever.candidates=short.md", "cheaper"),
    ],
)
def test_init_asks_whether_a_smaller_one_is_cheaper(offline_lab, overrides, goal):
    commit(offline_lab.folder, {"CLAUDE.md": RULES, "short.md": "Be brief.", "Makefile": "test:\n"})
    assert offline_lab.command("init", *overrides.split()).code == 0
    assert planned(offline_lab).spec.goal == goal


def test_a_plugins_new_version_number_is_no_change_to_it(offline_lab):
    manifest = ".claude-plugin/plugin.json"
    commit(offline_lab.folder, PLUGIN | {manifest: '{"name": "pack", "version": "1"}', "AGENTS.md": RULES})
    commit(offline_lab.folder, {manifest: '{"name": "pack", "version": "2"}', "AGENTS.md": RULES + "More."})
    assert offline_lab.command("propose", "--yes").code == 0
    assert planned(offline_lab).spec.lever.kind == "instructions"
