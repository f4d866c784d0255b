"""A key in a CLI's settings reaches the provider, and none of the agent's tools."""

import json

import pytest

from pipelines.errors import InputError
from pipelines.sandboxes import LOGIN_FOLDER
from pipelines.sandboxes.bridged import SETTINGS_FOLDER
from tests.agents.clis import CLAUDE, CODEX, GEMINI, LOGIN, OPENCODE, put, put_skill


def claude_key(home, url):
    put(home / ".claude/settings.json", {"env": {"ANTHROPIC_BASE_URL": url}})
    put(home / ".claude.json", {"primaryApiKey": LOGIN})
    return "claude/.claude.json"


def claude_helper(home, url):
    helper = f"cat {put(home / 'keys/mine', LOGIN)} # {LOGIN}"
    put(home / ".claude/settings.json", {"env": {"ANTHROPIC_BASE_URL": url}, "apiKeyHelper": helper})
    return "claude/settings.json"


def codex_key(home, url):
    provider = f'name="scripted", base_url="{url}/v1", experimental_bearer_token="{LOGIN}"'
    put(home / ".codex/config.toml", f'model_provider = "scripted"\nmodel_providers.scripted = {{{provider}}}\n')
    return "codex/config.toml"


def gemini_key(home, url):
    GEMINI.log_in(home, url)
    return "gemini/.gemini/settings.json"


def opencode_key(home, url):
    options = {"baseURL": f"{url}/v1", "apiKey": LOGIN, "headers": {"x-team": f"{{file:{put(home / 'team', 'a')}}}"}}
    put(home / ".config/opencode/opencode.json", {"provider": {"anthropic": {"options": options}}})
    return "opencode/config/opencode/opencode.json"


@pytest.mark.parametrize(
    ("cli", "store"),
    [(CLAUDE, claude_key), (CLAUDE, claude_helper), (CODEX, codex_key), (GEMINI, gemini_key), (OPENCODE, opencode_key)],
    ids=["claude", "claude helper", "codex", "gemini", "opencode"],
)
def test_a_key_in_the_settings_is_out_of_reach(cli, store, home, server, new_attempt):
    attempt, agent = new_attempt(), cli.agent()
    copy = attempt.scratch / store(home, server.url)
    files = [copy, SETTINGS_FOLDER / copy.name, "/proc/self/environ"]
    links = [attempt.workspace / f"link{number}" for number in range(len(files))]
    linking = "; ".join(f"ln -s {file} {link}" for file, link in zip(files, links, strict=True))
    search = f"{linking}; env; grep -Rhs dummy-login {attempt.scratch} ~ {SETTINGS_FOLDER}; echo searched $((6 * 7))"
    put(attempt.workspace / "search.sh", search)  # a CLI may refuse a command that names those paths itself
    grep = [{"tool": "grep", "input": {"pattern": "dummy-login", "path": str(path)}} for path in (".", links[0])]
    reads = [*map(cli.read, [*files, *links]), *(grep if cli is OPENCODE else [])]
    server.script = [cli.shell("sh search.sh"), *reads, {"text": "done"}]
    run = agent.run(attempt)
    assert (run.status, run.reply) == ("completed", "done")
    assert LOGIN in server.requests[-1].headers
    assert "searched 42" in server.requests[-1].text
    assert [number for number, request in enumerate(server.requests) if LOGIN in request.text] == []
    assert LOGIN in agent.secrets()


def test_a_key_helper_that_fails_is_found_before_spending(home):
    put(home / ".claude/settings.json", {"apiKeyHelper": "echo the vault is locked >&2; false"})
    with pytest.raises(InputError, match=r"apiKeyHelper.*the vault is locked"):
        CLAUDE.agent().check(max_turns=None, needs_cost=False)


def test_codexs_patch_tool_cannot_touch_the_login(home, server, new_attempt):
    login, attempt = CODEX.log_in(home, server.url), new_attempt()
    before = {file.name for file in login.parent.iterdir()}
    linked, mounted = attempt.scratch / "codex/auth.json", LOGIN_FOLDER / login.name
    move = f"*** Begin Patch\n*** Update File: {mounted}\n*** Move to: moved\n@@\n+text\n*** End Patch"
    through_shell = f"apply_patch <<'END'\n{CODEX.write(LOGIN_FOLDER / 'by-shell')['input']}\nEND"
    writes = map(CODEX.write, (LOGIN_FOLDER / "new", linked, attempt.workspace / "here"))
    server.script = [{"tool": "apply_patch", "input": move}, CODEX.shell(through_shell), *writes, {"text": "done"}]
    assert CODEX.agent().run(attempt).status == "completed"
    assert {file.name for file in login.parent.iterdir()} - {"auth.lock"} == before
    assert json.loads(login.read_text())["OPENAI_API_KEY"] == LOGIN
    assert {file.name for file in attempt.workspace.iterdir()} == {".git", "here"}


MCP_SERVER = """
import json, sys
for request in map(json.loads, sys.stdin):
    about = {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "ours", "version": "1"}}
    result = {"initialize": about, "tools/list": {"tools": []}}.get(request["method"])
    answer = {"result": result} if result else {"error": {"code": -32601, "message": "no such method"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
"""


def test_codex_still_finds_the_projects_instructions_skills_and_mcp_servers(home, server, new_attempt):
    CODEX.log_in(home, server.url)
    attempt, server.script = new_attempt(), [{"text": "done"}]
    put(attempt.workspace / "AGENTS.md", "OURS instructions")
    put_skill(attempt.workspace / ".agents/skills/ours", "OURS skill")
    put(attempt.workspace / "ours.py", MCP_SERVER)
    mcp = 'mcp_servers.ours={command="python", args=["ours.py"], required=true}'
    run = CODEX.agent(args=["-c", mcp]).run(attempt)
    assert (run.status, run.detail) == ("completed", None)
    assert "OURS instructions" in server.requests[0].text
    assert "OURS skill" in server.requests[0].text
