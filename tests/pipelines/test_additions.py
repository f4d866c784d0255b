"""What each arm finds of the levers that add files, and of an agent block's own additions."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipelines.agents.events import Json
from pipelines.agents.servers import Server, expanded, servers_in
from pipelines.errors import InputError
from pipelines.plan import make_plan
from pipelines.results.ledger import idea
from pipelines.spec import load_spec
from pipelines.system.settings import read_settings, secrets_in, with_secrets, without_secrets
from pipelines.trials import open_harness
from tests.lab import SKILL, commit, git, shell_agent, write

TOKEN = "a-long-secret-1234"


def skill(name, body=""):
    return SKILL.replace("careful", name) + body


def views(*overrides):
    """Each arm's workspace as the agent would find it: its files, through any links, and git's status."""
    found = {}
    with open_harness(make_plan(load_spec(overrides))) as harness:
        harness.freeze_inputs()
        harness.check_additions()
        for arm, case in ((arm, harness.plan.agent_cases[0]) for arm in harness.plan.arms):
            with harness.slots.borrowed(harness.recipe(case)) as slot:
                harness.equipped(harness.attempt(case, slot), slot, arm)
                files = (file for file in slot.workspace.rglob("*.md") if file.is_file())
                found[arm.name] = {str(file.relative_to(slot.workspace)): file.read_text() for file in files}
                assert git(slot.workspace, "status", "--short") == ""
    return list(found.values())


@pytest.fixture(autouse=True)
def no_rehearsal(monkeypatch):
    monkeypatch.setattr("pipelines.agents.headless.HeadlessCli.rehearses", False)


LINKED = {"AGENTS.md": "old", "CLAUDE.md": (LINK := "a link to AGENTS.md")}
IMPORTING = {"a/b.md": "old", "CLAUDE.md": "@a/b.md"}
DRAFT = {"../draft.md": "new"}


@pytest.mark.parametrize(
    ("committed", "edited", "lever", "candidate"),
    [
        (LINKED, {"AGENTS.md": "new"}, "repo/CLAUDE.md", dict.fromkeys(LINKED, "new")),
        (LINKED, {"AGENTS.md": "new"}, "repo/AGENTS.md", dict.fromkeys(LINKED, "new")),
        (LINKED, {"../draft.md": "@AGENTS.md"}, "draft.md", {"CLAUDE.md": "@AGENTS.md"}),
        (LINKED, {}, "none", dict.fromkeys(LINKED)),
        (LINKED | {"CLAUDE.md": "@AGENTS.md"}, {"AGENTS.md": "new"}, "repo/AGENTS.md", "as edited"),
        (IMPORTING, {"a/b.md": "new"}, "repo/a/b.md", "as edited"),
        (IMPORTING, {"a/b.md": "new"}, "repo/CLAUDE.md", "as edited"),
        ({"CLAUDE.md": "old"}, IMPORTING, "repo/CLAUDE.md", "as edited"),
        ({".claude/CLAUDE.md": "old"}, {".claude/CLAUDE.md": "new"}, "repo/.claude/CLAUDE.md", "as edited"),
        ({".claude/CLAUDE.md": "old"}, DRAFT, "draft.md", {".claude/CLAUDE.md": "new"}),
        ({"pkg/CLAUDE.md": "old", "pkg/a.py": ""}, {"pkg/CLAUDE.md": "new"}, "repo/pkg/CLAUDE.md", "as edited"),
        ({"pkg/a.py": ""}, DRAFT, "draft.md lever.path=pkg/CLAUDE.md", {"pkg/CLAUDE.md": "new"}),
        ({"CLAUDE.md": "old"}, {"drafts/CLAUDE.md": "new"}, "repo/drafts/CLAUDE.md", {"CLAUDE.md": "new"}),
        ({"CLAUDE.md": "old", "pkg/CLAUDE.md": "old"}, {}, "None lever.path=pkg/CLAUDE.md", {"pkg/CLAUDE.md": None}),
    ],
)
def test_each_arm_has_the_instructions_of_its_own_checkout(offline_lab, committed, edited, lever, candidate):
    lab = offline_lab
    write(lab.repo, {name: text for name, text in committed.items() if text != LINK})
    for name in (name for name, text in committed.items() if text == LINK):
        (lab.repo / name).symlink_to("AGENTS.md")
    lab.spec(agent="claude", lever="instructions")
    commit(lab.repo, {})
    write(lab.repo, edited)
    file, *more = lever.split()
    baseline, other = views(f"lever.candidates=[{file}]", *more)
    assert baseline == {
        name: committed["AGENTS.md" if text == LINK else name]
        for name, text in committed.items()
        if name.endswith(".md")
    }
    changed = edited if candidate == "as edited" else candidate
    assert other == {name: text for name, text in (baseline | changed).items() if text is not None}


def test_a_nested_file_hides_nothing_else_in_its_folder_from_the_submission(lab):
    write(lab.folder, {"new.md": "new rules\n"})
    lever = {"kind": "instructions", "baseline": "none", "candidates": ["new.md"], "path": "pkg/AGENTS.md"}
    lab.spec("cat pkg/AGENTS.md; echo made > pkg/new.py", files={"pkg/AGENTS.md": "old\n"}, lever=lever, k=2, workers=1)
    lab.run()
    assert {(trial.arm, lab.file(trial, "transcript.txt"), trial.diff_lines) for trial in lab.trials()} == {
        ("none", "", 1),
        ("new", "new rules\n", 1),
    }


@pytest.mark.parametrize(
    "overrides",
    [
        "lever.baseline=copy/careful",
        "agent.skills=[copy/careful]",
        "lever.candidates=[skills/careful,copy/careful]",
        "lever=instructions lever.candidates=[repo/AGENTS.md]",
        "lever=instructions lever.candidates=[none] lever.path=pkg/AGENTS.md",
        "lever=model lever.baseline=a lever.candidates=[a]",
    ],
)
def test_arms_that_are_the_same_are_refused(offline_lab, overrides):
    write(offline_lab.folder, {"copy/careful/SKILL.md": SKILL})
    offline_lab.spec(files={"AGENTS.md": "rules"})
    with pytest.raises(InputError, match=r"are the same.*lever=none"):
        views(*overrides.split())


def test_a_set_of_skills_comes_on_top_of_the_usual_ones(offline_lab):
    files = {f"pack/skills/{name}/SKILL.md": skill(name) for name in ("a", "writing/b")}
    write(offline_lab.folder, files | {"usual/a/SKILL.md": skill("a", "older"), "usual/c/SKILL.md": skill("c")})
    offline_lab.spec()
    arms = views("agent.skills=usual", "lever.candidates=[pack,[skills/careful,pack/skills/a]]")
    names = [{path.split("/")[2]: "older" in text for path, text in files.items()} for files in arms]
    assert names == [{"a": True, "c": False}, dict.fromkeys("abc", False), dict.fromkeys(("a", "c", "careful"), False)]


def test_a_skill_brings_the_files_that_it_links_to_and_no_others(lab):
    links = "[x](../../references/x.md), `../../../docs/far.md`, ../other/SKILL.md, ../../.env and ../../../../out.md"
    pack = {"kit/skills/a/SKILL.md": skill("a", links), "kit/skills/other/SKILL.md": skill("other"), "kit/.env": "ENV"}
    pack |= {
        "kit/references/x.md": "NEAR [y](y.md)\n",
        "kit/references/y.md": "NEXT\n",
        "kit/references/z.md": "IDLE\n",
    }
    commit(lab.folder / "pack", pack | {"docs/far.md": "FAR\n"})
    write(lab.folder, {"out.md": "OUT"})
    script = (
        "cd .agents/skills/a && cat $(grep -o '[./][^ `)]*[.]\\(md\\|env\\)' SKILL.md) ../../references/[yz].md; ls .."
    )
    lab.spec(script, lever={"kind": "skill", "candidates": ["pack/kit/skills/a"]})
    lab.run()
    (trial,) = lab.trials("a")
    text = lab.file(trial, "transcript.txt")
    assert [word for word in ("NEAR", "NEXT", "FAR", "name: other", "IDLE", "ENV", "OUT") if word in text] == [
        "NEAR", "NEXT", "FAR", "name: other",
    ]  # fmt: skip
    assert text.endswith("\na\n") and trial.diff_lines == 0


def test_a_skill_at_the_root_of_the_tasks_repository(offline_lab):
    files = {"SKILL.md": skill("rooted", "See guide.md."), "guide.md": "", "references/a.md": "", "notes/fix.md": ""}
    offline_lab.spec(files=files, lever={"kind": "skill", "candidates": ["repo"]})
    baseline, candidate = views()
    assert sorted(baseline) == ["guide.md", "notes/fix.md"]
    installed = [f".agents/skills/rooted/{name}" for name in ("SKILL.md", "guide.md", "references/a.md")]
    assert sorted(candidate.keys() - baseline) == installed


def test_a_confound_and_an_idea_go_by_what_differs(lab):
    def block(env, *args):
        return shell_agent('[ "$MODE" = good ] && echo right > answer.txt; true', env={"MODE": env}, args=list(args))

    blocks = [block("good"), block("fine"), block("good", "--more")]
    lab.spec(lever={"kind": "cli", "baseline": block("bad"), "candidates": blocks}, k=8)
    first, _, both = lab.run()["comparisons"]
    assert (first["verdict"], first["confounds"]) == ("better", [])
    assert both["verdict"] == "suggestive" and "args and env" in both["confounds"][0]
    plan = make_plan(load_spec([]))
    assert len({idea(plan, arm) for arm in plan.arms[1:]}) == 3


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        ("agent.effort=low", "the agent command takes no effort"),
        ("agent.skill=x", "Did you mean skills?"),
        ("agent=claude agent.mcp={a:1}", "agent.mcp holds a block"),
        ("judge=claude judge.skills=skills", "a judge only answers"),
        ("lever=mcp lever.candidates=[repo/test.sh]", "is not valid JSON"),
        ("lever=mcp lever.candidates=[empty.json]", "has no MCP server"),
        ("lever=hooks lever.candidates=[empty.json]", "has no hook"),
        ("lever=plugin lever.candidates=[repo]", "is no plugin"),
        ("lever=system_prompt lever.candidates=[missing.md]", "there is no file"),
        ("lever=instructions lever.candidates=[none] lever.path=../x.md", "from the repository's root"),
        ("lever.candidates=[[skills,skills/careful]]", "the skill 'careful' twice"),
    ],
)
def test_bad_settings_name_their_cause(offline_lab, overrides, words):
    write(offline_lab.folder, {"empty.json": "{}"})
    offline_lab.spec()
    assert words in offline_lab.refused("run", *overrides.split())


@pytest.mark.parametrize(
    "text",
    [
        '{"mcpServers": {"a": {"command": "run", "args": ["${DIR:-here}", 1], "env": {"K": "${V}"}}}}',
        '\ufeff{"servers": {"a": {"command": "run", "args": ["here", "1"], "env": {"K": "${env:V}"}},}} // VS Code\r\n',
        '{"mcp": {"a": {"type": "local", "command": ["run", "here", "1"], "environment": {"K": "{env:V}"}}}}',
        '{"a": {"command": "run", "args": ["here", "1"], "env": {"K": "$V"}}, "b": {"command": "x", "disabled": true}}',
    ],
)
def test_a_server_reads_alike_in_every_clis_form(text, tmp_path):
    ((name, block),) = servers_in(read_settings(write(tmp_path, {"file": text}) / "file")).items()
    server = expanded(name, block, {"V": "value"}, tmp_path)
    assert (server.name, server.argv, server.env) == ("a", ["run", "here", "1"], {"K": "value"})


def test_a_variable_that_a_server_needs_is_named(tmp_path):
    with pytest.raises(InputError, match="needs DB_URL"):
        expanded("a", Json({"command": "run", "env": {"A": "${DB_URL}", "B": "pa$word"}}), {}, tmp_path)


@pytest.mark.parametrize(
    "server",
    [
        {"env": {"SERVICE_API_KEY": TOKEN}},
        {"headers": {"Authorization": f"Bearer {TOKEN}"}},
        {"headers": {"X-Api-Key": TOKEN}},
        {"args": ["--api-key", TOKEN]},
        {"args": [f"--access-token={TOKEN}"]},
        {"args": ["--header", f"Authorization: Bearer {TOKEN}"]},
        {"args": [f"postgres://me:{TOKEN}@db/app"]},
        {"url": f"https://example.com/mcp?apiKey={TOKEN}&v=1"},
        {"command": f"SLACK_TOKEN='{TOKEN}' ./notify"},
    ],
)
def test_secrets_in_settings_are_left_out_of_the_copy_and_read_again(server, tmp_path):
    whole = {"mcpServers": {"a": server | {"cwd": "${TOKEN_DIR}"}}}
    write(tmp_path, {"source": json.dumps(whole), "copy": json.dumps(without_secrets(whole))})
    assert TOKEN in secrets_in(whole) and TOKEN not in (tmp_path / "copy").read_text()
    assert with_secrets(tmp_path / "copy", tmp_path / "source") == whole
    write(tmp_path, {"source": json.dumps(whole).replace(TOKEN, f"renewed-{TOKEN}")})
    assert "renewed" in str(with_secrets(tmp_path / "copy", tmp_path / "source"))
    write(tmp_path, {"source": json.dumps(whole | {"more": 1})})
    with pytest.raises(InputError, match="has since changed"):
        with_secrets(tmp_path / "copy", tmp_path / "source")


KEYS = st.sampled_from(["mcpServers", "command", "args", "env", "url", "headers", "type", "API_KEY", "a"])
ANY_JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=9), lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner)
)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(ANY_JSON)
def test_settings_of_any_shape_give_servers_that_can_be_started(document):
    assert without_secrets(without_secrets(document)) == without_secrets(document)
    for name, block in servers_in(document).items():
        server = Server.of(name, block)
        assert server.url or all(isinstance(word, str) for word in server.argv)
