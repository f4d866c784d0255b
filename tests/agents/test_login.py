"""A token that a CLI refreshes in the sandbox must reach the user's own file, as the old one may be void."""

import base64
import json
import shutil
import ssl
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from pipelines.errors import InputError
from tests.agents.clis import CLAUDE, CODEX, GEMINI, LOGIN, OPENCODE, ROOT, every_cli, put, put_program

HOSTS = "platform.claude.com api.anthropic.com auth.openai.com chatgpt.com *.googleapis.com"


def token(**claims):
    claims |= {"https://api.openai.com/auth": {"chatgpt_account_id": "account", "chatgpt_plan_type": "plus"}}
    return f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.c2ln"


STALE, FRESH = token(exp=1), token(exp=4_000_000_000)
GRANT = {"access_token": FRESH, "id_token": FRESH, "refresh_token": "rotated-refresh-token", "expires_in": 36000}


@pytest.fixture
def providers(server, home, tmp_path, monkeypatch):
    """The scripted server, as the CLIs' proxy, plays the providers' token endpoints."""
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    names = "subjectAltName=" + ",".join(f"DNS:{host}" for host in HOSTS.split())
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=scripted -addext"
    subprocess.run(["openssl", *request.split(), names, "-keyout", key, "-out", certificate], check=True)
    server.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server.tls.load_cert_chain(certificate, key)
    server.pages = {"/v1/oauth/token": GRANT | {"scope": "user:inference user:profile"}, "/oauth/token": GRANT}
    server.script = [{"text": "done"}]
    monkeypatch.setenv("NODE_EXTRA_CA_CERTS", str(certificate))
    return server


def expire_claude(home, server):
    return CLAUDE.log_in(home, server.url, expires=1000), {}


def expire_codex(home, server):
    tokens = {"id_token": STALE, "access_token": STALE, "refresh_token": LOGIN, "account_id": "account"}
    file = put(CODEX.log_in(home, server.url), {"tokens": tokens, "last_refresh": "2020-01-01T00:00:00Z"})
    with (home / ".codex/config.toml").open("a") as settings:
        settings.write(f'chatgpt_base_url = "{server.url}"\n')
    return file, {"env": {"CODEX_REFRESH_TOKEN_URL_OVERRIDE": f"{server.url}/oauth/token"}}


def expire_opencode(home, server):
    login = {"openai": {"type": "oauth", "access": STALE, "refresh": LOGIN, "expires": 1000}}
    return put(OPENCODE.log_in(home, server.url), login), {"model": "openai/gpt-6-astra"}


class SlowVisits(list):
    """A token endpoint that takes its time, so that CLIs which start together would all come to it."""

    def append(self, path):
        super().append(path)
        time.sleep(0.5)


@pytest.mark.parametrize(
    ("cli", "expire"),
    [(CLAUDE, expire_claude), (CODEX, expire_codex), (OPENCODE, expire_opencode)],
    ids=["claude", "codex", "opencode"],
)
def test_a_stale_token_is_refreshed_once_used_and_saved(cli, expire, providers, home, new_attempt):
    file, keys = expire(home, providers)
    agent = cli.agent(**keys)
    attempts = [new_attempt() for _ in range(2 if cli is OPENCODE else 4)]  # it is slow to start
    # No trial gets its answer until all have asked, so none may wait for another to end.
    together = threading.Barrier(len(attempts), timeout=60)
    providers.script = lambda _: [{"text": f"done {together.wait()}"}]
    providers.visits = SlowVisits()
    with ThreadPoolExecutor(len(attempts)) as pool:
        assert {(run.status, run.detail) for run in pool.map(agent.run, attempts)} == {("completed", None)}
    assert len(providers.visits) == 1
    assert FRESH in providers.requests[-1].headers
    assert GRANT["refresh_token"] in file.read_text()
    assert {FRESH, GRANT["refresh_token"]} <= set(agent.secrets())


HOLDER = """
import sys, threading
from pathlib import Path
from pipelines.agents import refreshing
refreshing.LONGEST_TURN_SECONDS = 600
with refreshing.refreshed_once(Path(sys.argv[1]), lambda: 0, threading.Event()):
    print("refreshing", flush=True)
    sys.stdin.read()
"""


def test_another_process_that_refreshes_is_waited_for_until_the_run_is_stopped(home, server, new_attempt):
    (file, keys), attempt = expire_codex(home, server), new_attempt()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDER, file], cwd=ROOT, **pipes) as holder:
        assert holder.stdout.readline() == b"refreshing\n"
        threading.Timer(0.3, attempt.supervisor.stop).start()
        with CODEX.agent(**keys).login.in_use(attempt):
            assert attempt.supervisor.stopping.is_set()


def test_gemini_refreshes_a_google_login(providers, home, new_attempt):
    """Google's refresh tokens do not rotate, so the user's file needs no change."""
    login = {"access_token": STALE, "refresh_token": LOGIN, "expiry_date": 1000, "token_type": "Bearer"}
    file = put(home / ".gemini/oauth_creds.json", login)
    answer = {"candidates": [{"content": {"role": "model", "parts": [{"text": "done"}]}, "finishReason": "STOP"}]}
    providers.pages = {
        "/token": GRANT,
        "/tokeninfo": {"expires_in": 3600, "scope": "email"},
        "/v1internal:loadCodeAssist": {"currentTier": {"id": "standard-tier"}, "cloudaicompanionProject": "mine"},
        "/v1internal:streamGenerateContent": f"data: {json.dumps({'response': answer})}\n\n",
    }
    run = GEMINI.agent().run(new_attempt())
    assert (run.status, run.detail, run.reply) == ("completed", None, "done")
    assert json.loads(file.read_text()) == login


@every_cli
def test_a_missing_login_is_found_before_spending(cli, home, server):
    with pytest.raises(InputError, match=r"(login|sign in).*(API_KEY|API key)"):
        cli.agent().check(max_turns=None, needs_cost=False)
    assert not server.requests


def test_an_api_key_serves_where_the_cli_was_never_set_up(home, server, new_attempt, monkeypatch):
    shutil.rmtree(home / ".claude")
    monkeypatch.setenv("ANTHROPIC_API_KEY", LOGIN)
    server.script = [CLAUDE.shell("env"), {"text": "done"}]
    agent = CLAUDE.agent(env={"ANTHROPIC_BASE_URL": server.url, "DATABASE_PASSWORD": "for the tests"})
    assert agent.run(new_attempt()).status == "completed"
    last = server.requests[-1]
    assert LOGIN in last.headers
    assert LOGIN not in last.text
    assert "DATABASE_PASSWORD=for the tests" in last.text


@pytest.mark.parametrize(
    ("cli", "printed"),
    [(CLAUDE, "2.1.126 (Claude Code)"), (CODEX, "codex-cli 0.133.0"), (GEMINI, "0.9.0"), (OPENCODE, "1.2.27")],
    ids=str,
)
def test_an_old_cli_is_refused_with_the_least_version(cli, printed, home, tmp_path):
    agent = cli.agent(bin=put_program(tmp_path / "old/cli", f"#!/bin/sh\necho '{printed}'"))
    with pytest.raises(InputError, match=f"too old: leverlab needs {agent.login.least_version} or later.*npm install"):
        agent.check(max_turns=None, needs_cost=False)
    for accepted in (agent.login.least_version, cli.version, "10.0.0-beta.1", None):
        agent.login.check_version(accepted)


def test_claude_keeps_the_users_effort_models_and_provider_variables(home, server, new_attempt):
    CLAUDE.log_in(home, server.url)
    kept = dict.fromkeys(["VERTEX_REGION_CLAUDE_4_6_OPUS", "SSL_CERT_FILE", "https_proxy", "AZURE_TENANT_ID"], "")
    kept |= {"ANTHROPIC_BASE_URL": server.url, "https_proxy": server.url}
    settings = {"effortLevel": "low", "modelOverrides": {"claude-opus-4-6": "our-opus"}, "outputStyle": "mine"}
    put(home / ".claude/settings.json", settings | {"env": kept | {"EDITOR": "mine"}})
    agent, server.script = CLAUDE.agent(model="claude-opus-4-6"), [{"text": "done"}]
    assert agent.run(new_attempt()).status == "completed"
    sent = json.loads(server.requests[-1].text)
    assert (sent["model"], sent["output_config"]["effort"]) == ("our-opus", "low")
    assert agent.login.variables() == kept
    assert "outputStyle" not in agent.login.preferences()


def test_each_of_claudes_aliases_may_have_a_budget(home, server, new_attempt):
    CLAUDE.log_in(home, server.url)
    server.script = [{"text": "done"}]
    for alias in ("fable", "best", "fable[1m]", "BEST", "opusplan", "sonnet[1m]", "haiku", "default"):
        CLAUDE.agent(model=alias).login.check(lambda *_: "", needs_cost=True)
    assert all(CLAUDE.agent(model=alias).run(new_attempt()).cost_usd for alias in ("fable", "best"))
    with pytest.raises(InputError, match="no price is known"):
        CLAUDE.agent(model="our-best-model").login.check(lambda *_: "", needs_cost=True)
