"""Finds or starts the Prefect server. Prefect reads its settings when it is imported, so this comes first."""

import base64
import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil
from msgspec import Struct
from platformdirs import user_state_path

from pipelines.errors import InputError
from pipelines.files import decode
from pipelines.git import without_login
from pipelines.processes import tail

START_SECONDS = 180
TEMPORARY = "LEVERLAB_TEMPORARY_SERVER"
NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
}
CLIENT = {
    "PREFECT_LOGGING_LEVEL": "CRITICAL",  # a failed attempt is reported in our own words
    "PREFECT_LOGGING_TO_API_ENABLED": "false",
    "PREFECT_RESULTS_PERSIST_BY_DEFAULT": "false",
}
# By default the server writes task runs one at a time, falls behind, and loses most of them when it stops.
SERVER = {
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "500",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": "false",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_ENABLED": "false",
}


class Address(Struct):
    """Where a server is. `leverlab serve` leaves one on disk, so that runs from the command line join it."""

    url: str
    auth: str | None = None
    pid: int = 0


def state_folder() -> Path:
    folder = user_state_path("leverlab", ensure_exists=True)
    folder.chmod(0o700)
    return folder


def serving_file() -> Path:
    return state_folder() / "serving.json"


@dataclass
class Server:
    address: Address
    process: subprocess.Popen[bytes] | None = None
    log: Path | None = None

    def answers(self, seconds: float) -> bool:
        import httpx

        login = base64.b64encode((self.address.auth or "").encode()).decode()
        key = os.environ.get("PREFECT_API_KEY")
        headers = {"Authorization": f"Basic {login}" if self.address.auth else f"Bearer {key or 'none'}"}
        secure = self.address.url.startswith("https")
        try:
            url = f"{self.address.url.rstrip('/')}/flow_runs/count"
            return httpx.post(
                url, json={}, headers=headers, timeout=seconds, verify=secure, trust_env=secure
            ).is_success
        except (httpx.HTTPError, httpx.InvalidURL):
            return False

    def wait(self) -> None:
        if not self.process:
            if self.answers(30):
                return
            raise InputError(
                f"no Prefect server answers at {without_login(self.address.url)}, or it refuses the login. "
                "Start it, or unset PREFECT_API_URL to let leverlab start its own."
            )
        deadline = time.monotonic() + START_SECONDS
        while not self.answers(START_SECONDS):
            if self.process.poll() is not None or time.monotonic() > deadline:
                assert self.log
                raise InputError(
                    f"the Prefect server did not start. Mend or delete {self.log.parent}.\n{tail(self.log)}"
                )
            time.sleep(0.05)


def existing_server() -> Server | None:
    if url := os.environ.get("PREFECT_API_URL"):
        return Server(Address(url, os.environ.get("PREFECT_API_AUTH_STRING")))
    if serving_file().exists():
        served = Server(decode(serving_file(), Address))
        if psutil.pid_exists(served.address.pid) and served.answers(5):
            return served
    return None


def point_client_at(address: Address) -> None:
    os.environ.update(NO_TELEMETRY | {"PREFECT_API_URL": address.url})
    os.environ.update({name: value for name, value in CLIENT.items() if name not in os.environ})
    if address.auth:
        os.environ["PREFECT_API_AUTH_STRING"] = address.auth


@contextmanager
def own_server(
    listener: socket.socket, auth: str, settings: dict[str, str], *, with_ui: bool = False
) -> Iterator[Server]:
    """It starts in the background: call `wait` before the first request."""
    flags = ["--ui"] * with_ui + ["--own-home"] * ("PREFECT_HOME" not in os.environ)
    home = Path(os.environ.setdefault("PREFECT_HOME", str(state_folder() / "prefect")))
    home.mkdir(parents=True, exist_ok=True)
    host, port = listener.getsockname()[:2]
    address = Address(f"http://{host}:{port}/api", auth, os.getpid())
    for name in ("NO_PROXY", "no_proxy"):
        os.environ[name] = ",".join(filter(None, [os.environ.get(name), host]))
    point_client_at(address)
    script = Path(__file__).with_name("server_process.py")
    with listener, (log := home / "leverlab-server.log").open("wb") as output:
        process = subprocess.Popen(
            [sys.executable, "-P", script, str(listener.fileno()), *flags],
            env=os.environ | SERVER | {"PREFECT_SERVER_API_AUTH_STRING": auth} | settings,
            cwd=home,  # Prefect would read a .env or prefect.toml in the user's folder
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            pass_fds=[listener.fileno()],
            start_new_session=True,
        )
    try:
        yield Server(address, process, log)
    finally:
        assert process.stdin
        process.stdin.close()
        process.wait()


def is_temporary() -> bool:
    """Whether the server ends with this run, and loses whatever it has not recorded by then."""
    return TEMPORARY in os.environ


@contextmanager
def prefect_server() -> Iterator[Server]:
    """The user's server, else that of `leverlab serve`, else one that lasts for this run."""
    if server := existing_server():
        os.environ.setdefault("PREFECT_HOME", str(state_folder() / "prefect"))
        point_client_at(server.address)
        yield server
        return
    os.environ[TEMPORARY] = "1"
    listener = socket.create_server(("127.0.0.1", 0))
    unwatched = {"PREFECT_SERVER_EVENTS_STREAM_OUT_ENABLED": "false", "PREFECT_UI_ENABLED": "false"}
    with own_server(listener, f"leverlab:{secrets.token_urlsafe(24)}", unwatched) as server:
        yield server
