"""Keys from the user's own commands reach a scripted Bedrock, and none of the agent's tools."""

import base64
import io
import json
import struct
import zlib

import pytest

from pipelines.errors import InputError
from pipelines.sandboxes.bridged import SETTINGS_FOLDER
from tests.agents.clis import CLAUDE, put, put_program
from tests.agents.model_server import Handler

KEYS = {"Version": 1, "AccessKeyId": "DUMMYKEYID", "SecretAccessKey": "dummy-secret", "SessionToken": "dummy-session"}


def frame(event):
    """One message of AWS's event stream."""
    fields = {b":event-type": b"chunk", b":message-type": b"event", b":content-type": b"application/json"}
    headers = b"".join(bytes([len(k)]) + k + struct.pack(">BH", 7, len(v)) + v for k, v in fields.items())
    payload = json.dumps({"bytes": base64.b64encode(event.encode()).decode()}).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    message = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + payload
    return message + struct.pack(">I", zlib.crc32(message))


class Bedrock(Handler):
    """The scripted Anthropic model, under Bedrock's paths and framing."""

    def do_POST(self):
        if not self.path.startswith("/model/"):
            return super().do_POST()
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        body = json.dumps(body | {"model": CLAUDE.model, "stream": self.path.endswith("stream")}).encode()
        self.headers.replace_header("content-length", str(len(body)))
        connection, self.rfile, self.path = self.rfile, io.BytesIO(body), "/v1/messages"
        super().do_POST()
        self.rfile = connection
        return None

    def send(self, status, payload, content_type="application/json", headers=None):
        if content_type != "text/event-stream":
            return super().send(status, payload, content_type, headers)
        data = b"".join(frame(line[6:]) for line in payload.splitlines() if line.startswith("data: "))
        self.send_response(status)
        self.send_header("content-type", "application/vnd.amazon.eventstream")
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        return self.wfile.write(data)


@pytest.fixture
def set_up(home, server, monkeypatch):
    """Writes the settings. `{vault}` is a command that needs the user's own files."""
    server.RequestHandlerClass = Bedrock
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("AWS_ENDPOINT_URL", "ANTHROPIC_BEDROCK_BASE_URL"):
        monkeypatch.setenv(name, server.url)
    vault = put_program(home / "tools/vault", f"#!/bin/sh\ncat {put(home / '.aws/vault.json', KEYS)}")

    def write(config, env, export=False):
        put(home / ".aws/config", config.format(vault=vault))
        settings = {"env": {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_REGION": "eu-west-1", **env}}
        put(home / ".claude/settings.json", settings | ({"awsCredentialExport": vault} if export else {}))
        return CLAUDE.agent()

    return write


OTHER = "[profile work]\naws_access_key_id = OTHERKEYID\naws_secret_access_key = other\n"


@pytest.mark.parametrize(
    "settings",
    [
        ("[default]\ncredential_process = {vault}\n", {}),
        (
            "[default]\ncredential_process = false\n[profile work]\ncredential_process={vault}\n",
            {"AWS_PROFILE": "work"},
        ),
        (OTHER, {"AWS_PROFILE": "work"}, True),
    ],
    ids=["default profile", "named profile", "awsCredentialExport"],
)
def test_the_keys_sign_the_requests_and_are_out_of_reach(settings, set_up, home, server, new_attempt):
    agent, attempt = set_up(*settings), new_attempt()
    search = f"env; grep -Rhs dummy-se ~ {attempt.scratch} {SETTINGS_FOLDER}; echo searched $((6 * 7))"
    files = [home / ".aws/vault.json", SETTINGS_FOLDER / "aws-credentials", attempt.workspace / "link"]
    put(attempt.workspace / "search.sh", f"ln -s {files[0]} link; {search}")
    server.script = [CLAUDE.shell("sh search.sh"), *map(CLAUDE.read, files), {"text": "done"}]
    run = agent.run(attempt)
    assert (run.status, run.detail, run.reply) == ("completed", None, "done")
    last = server.requests[-1]
    assert "Credential=DUMMYKEYID/" in last.headers
    assert "dummy-session" in last.headers
    assert "searched 42" in last.text
    assert not [key for key in ("dummy-secret", "dummy-session") if key in last.text or key not in agent.secrets()]


def test_a_role_is_assumed_with_the_keys_of_its_source_profile(set_up, new_attempt):
    config = "[profile work]\nrole_arn = arn\nsource_profile = base\n[profile base]\ncredential_process = {vault}\n"
    login = set_up(config, {"AWS_PROFILE": "work"}).login
    with login.in_use(attempt := new_attempt()):
        [copy] = attempt.scratch.rglob("aws-credentials")
        assert copy.read_text().startswith("[base]\naws_access_key_id = DUMMYKEYID\n")


@pytest.mark.parametrize(
    ("command", "message"), [("echo log in again >&2; false", "failed: log in again"), ("echo", "did not print JSON")]
)
def test_a_process_that_gives_no_keys_is_found_before_spending(command, message, set_up, server):
    with pytest.raises(InputError, match=f"credential_process of the AWS profile default {message}"):
        set_up(f"[default]\ncredential_process = {command}\n", {}).check(max_turns=None, needs_cost=False)
    assert not server.requests
