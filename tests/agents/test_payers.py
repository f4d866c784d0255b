"""`describe` names what pays. Each row's payer is the one whose key the real CLI sends."""

import pytest

from tests.agents.clis import CLAUDE, CODEX, GEMINI, LOGIN, OPENCODE, put
from tests.agents.test_login import FRESH

CHATGPT = {".codex/auth.json": {"tokens": {"id_token": FRESH, "access_token": FRESH, "refresh_token": LOGIN}}}
KEYRING = {".codex/config.toml": 'cli_auth_credentials_store = "keyring"'}
GATEWAY = 'model_provider = "ours"\nmodel_providers.ours = {base_url="https://me:pw@llm.example/v1", env_key="OUR_KEY"}'
MAX = {".claude/.credentials.json": {"claudeAiOauth": {"accessToken": LOGIN, "subscriptionType": "max"}}}
GOOGLE = {".gemini/oauth_creds.json": {"refresh_token": LOGIN}}
CHOSEN = {".gemini/settings.json": {"security": {"auth": {"selectedType": "oauth-personal"}}}}
OPENCODE_LOGIN, OPENCODE_SETTINGS = ".local/share/opencode/auth.json", ".config/opencode/opencode.json"
STORED = {OPENCODE_LOGIN: {"anthropic": {"type": "api", "key": LOGIN}}}
IN_SETTINGS = {OPENCODE_SETTINGS: {"provider": {"anthropic": {"options": {"apiKey": LOGIN}}}}}
OAUTH = {OPENCODE_LOGIN: {name: {"type": "oauth", "access": LOGIN} for name in ("anthropic", "openai")}}

PAYERS = [
    (
        CODEX,
        KEYRING,
        "OPENAI_API_KEY",
        "the key in OPENAI_API_KEY, not by a login in the keyring, which leverlab cannot use",
    ),
    (CODEX, CHATGPT, "OPENAI_API_KEY", "your ChatGPT Plus subscription"),
    (CODEX, CHATGPT, "CODEX_API_KEY", "the key in CODEX_API_KEY, not by your ChatGPT Plus subscription"),
    (CODEX, {}, "OPENAI_API_KEY CODEX_ACCESS_TOKEN", "the key in CODEX_ACCESS_TOKEN"),
    (CODEX, {".codex/auth.json": {"OPENAI_API_KEY": LOGIN}}, "OPENAI_API_KEY", "the key that `codex login` stored"),
    (CODEX, {".codex/config.toml": GATEWAY}, "CODEX_API_KEY", "the key in OUR_KEY, at llm.example"),
    (CLAUDE, MAX | {".claude.json": {"primaryApiKey": LOGIN}}, "", "your Claude Max subscription"),
    (CLAUDE, MAX, "ANTHROPIC_API_KEY", "the key in ANTHROPIC_API_KEY, not by your Claude Max subscription"),
    (CLAUDE, {}, "ANTHROPIC_API_KEY CLAUDE_CODE_OAUTH_TOKEN", "the key in ANTHROPIC_API_KEY"),
    (
        CLAUDE,
        {".claude/settings.json": {"apiKeyHelper": "false"}},
        "CLAUDE_CODE_OAUTH_TOKEN",
        "the key that apiKeyHelper prints",
    ),
    (CLAUDE, {".claude.json": {"primaryApiKey": LOGIN}}, "", "the API key that `claude auth login` stored"),
    (CLAUDE, {}, "ANTHROPIC_API_KEY CLAUDE_CODE_USE_BEDROCK", "your AWS account, through the profile default"),
    (CLAUDE, {}, "CLAUDE_CODE_USE_VERTEX", "your Google Cloud account, as CLAUDE_CODE_USE_VERTEX is set"),
    (GEMINI, GOOGLE, "GEMINI_API_KEY", "the key in GEMINI_API_KEY, not by the plan of your Google login"),
    (GEMINI, GOOGLE | CHOSEN, "GEMINI_API_KEY", "the plan of your Google login"),
    (GEMINI, {}, "GOOGLE_GENAI_USE_VERTEXAI GOOGLE_API_KEY", "the key in GOOGLE_API_KEY, on Vertex AI"),
    (OPENCODE, STORED, "ANTHROPIC_API_KEY", "the anthropic key that `opencode auth login` stored"),
    (OPENCODE, STORED | IN_SETTINGS, "", "the anthropic key in OpenCode's settings"),
    (OPENCODE, OAUTH | {OPENCODE_SETTINGS: {"model": "openai/gpt-6"}}, "OPENAI_API_KEY", "your openai subscription"),
    (
        OPENCODE,
        OAUTH,
        "ANTHROPIC_API_KEY",
        "the key in ANTHROPIC_API_KEY, not by your anthropic subscription, which OpenCode cannot use",
    ),
]


@pytest.mark.parametrize(("cli", "files", "variables", "payer"), PAYERS, ids=[f"{row[0]} {row[3]}" for row in PAYERS])
def test_it_names_what_pays(cli, files, variables, payer, home):
    for name, content in files.items():
        put(home / name, content)
    model = files.get(OPENCODE_SETTINGS, {}).get("model", cli.model)
    agent = cli.agent(model=model, env=dict.fromkeys(variables.split(), "true"))
    assert agent.login.describe() == f"paid by {payer}"


@pytest.mark.parametrize(
    ("cli", "names"),
    [
        (CLAUDE, ["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"]),
        (CODEX, ["CODEX_API_KEY", "OPENAI_API_KEY"]),
    ],
    ids=["claude", "codex"],
)
def test_the_cli_sends_the_key_that_is_named(cli, names, home, server, new_attempt):
    cli.log_in(home, server.url)
    server.script = [{"text": "done"}]
    for first in range(len(names)):
        agent = cli.agent(env={name: f"dummy-{name}" for name in names[first:]})
        assert agent.run(new_attempt()).status == "completed"
        named = next((f"dummy-{name}" for name in names if name in agent.login.describe()), LOGIN)
        assert named in server.requests[-1].headers
