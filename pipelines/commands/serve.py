"""`leverlab serve`."""

import os
import re
import socket
import tempfile
from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from pipelines.errors import Exit, InputError
from pipelines.plan import make_plan
from pipelines.server.connection import (
    Server,
    joined,
    local_secret,
    own_server,
    serving,
    serving_file,
    state_folder,
    users_server,
)
from pipelines.server.report_links import report_server
from pipelines.spec import load_spec, quoted
from pipelines.system.environment import leverlab_environment
from pipelines.system.files import encode, write_atomically

if TYPE_CHECKING:
    from prefect.deployments.runner import RunnerDeployment


def main(arguments: Namespace) -> int:

    out = [f"out={quoted(str(arguments.out.resolve()))}"] if arguments.out else []
    specs = named_specs(arguments.specs, out)
    if running := serving():
        raise InputError(f"leverlab is already serving (process {running.pid}). Stop it, and give one all the specs.")
    with ExitStack() as cleanup:
        server = start_server(arguments.host, arguments.port, cleanup)
        deployments = deploy(specs, out, arguments.cron, arguments.timezone)
        server.wait()
        next_port = int(server.address.url.rpartition(":")[2].partition("/")[0]) + 1 if server.process else None
        reports = cleanup.enter_context(report_server(listen(arguments.host, next_port or 4201, exactly=False)))
        server.address.reports, server.address.pid = reports, os.getpid()
        write_atomically(serving_file(), encode(server.address))
        cleanup.callback(serving_file().unlink, missing_ok=True)
        print(f"Prefect UI: {server.address.url.removesuffix('/api')}")
        if server.process:
            print(f"Password: {server.address.auth}")
        print(f"Serving {', '.join(specs)}. Ctrl-C stops it and pauses the schedules.", flush=True)

        from prefect import serve

        tempfile.tempdir = str(state_folder())  # Prefect's runner uses a fixed name there, which another user may own
        serve(*deployments, print_starting_message=False, query_seconds=2)
    return Exit.RAN


def named_specs(files: list[str], overrides: list[str]) -> dict[str, Path]:

    specs: dict[str, Path] = {}
    for chosen in [[f"spec={quoted(file)}"] for file in files] or [[]]:
        plan = make_plan(load_spec([*chosen, *overrides]))
        if (name := re.sub(r"[/%&<>]", "-", plan.name)) in specs:  # Prefect allows none of these
            raise InputError(f"{specs[name]} and {plan.spec_file} are both named {name!r}. Set another name in one.")
        specs[name] = Path(plan.spec_file)
    return specs


def listen(host: str, port: int, *, exactly: bool) -> socket.socket:
    try:
        return socket.create_server((host, port))
    except (OSError, OverflowError) as error:
        if exactly:
            raise InputError(f"cannot listen on {host}:{port}: {error}. Choose another --host or --port.") from None
        return listen(host, 0, exactly=True)


def start_server(host: str, port: int | None, cleanup: ExitStack) -> Server:

    if server := users_server():
        return joined(server)
    listener = listen(host, 4200 if port is None else port, exactly=port is not None)
    settings = {
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(state_folder() / "ui"),  # or it writes to site-packages
        "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": "true",
        "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_ENABLED": "true",
    }
    password = os.environ.get("PREFECT_SERVER_API_AUTH_STRING") or f"leverlab:{local_secret('password')}"
    return cleanup.enter_context(own_server(listener, password, settings, with_ui=True))


def deploy(specs: dict[str, Path], overrides: list[str], cron: str | None, timezone: str) -> list["RunnerDeployment"]:
    from prefect.deployments.runner import RunnerDeployment
    from prefect.schedules import Cron
    from prefect.types.entrypoint import EntrypointType

    from pipelines.launch.deployment import FOLDER, OWNER, run_spec

    os.environ.update(leverlab_environment() | {FOLDER: str(Path.cwd()), OWNER: str(os.getpid())})
    os.chdir(state_folder())  # Prefect imports the flow from here, where no package of the user's can shadow ours
    try:
        return [
            RunnerDeployment.from_flow(
                run_spec,
                name=name,
                schedule=Cron(cron, timezone=timezone) if cron else None,
                parameters={"spec": str(file), "overrides": overrides},
                entrypoint_type=EntrypointType.MODULE_PATH,
            )
            for name, file in specs.items()
        ]
    except ValueError:
        raise InputError(
            f"--cron {cron!r} in --timezone {timezone} is no schedule. "
            "Give five fields, such as '0 3 * * *', and a zone such as Europe/Paris."
        ) from None
