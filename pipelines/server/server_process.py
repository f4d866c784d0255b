"""A Prefect server on a socket that leverlab opened. It ends when its standard input closes, so also with leverlab."""

import gc
import os
import socket
import sys
import threading
from pathlib import Path

from filelock import FileLock
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send


def exit_with_parent() -> None:
    while os.read(0, 1):
        pass
    os._exit(0)


def same_origin_only(app: ASGIApp) -> ASGIApp:
    """Prefect answers any site's page by default."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        headers = dict(scope.get("headers", ()))
        if b"origin" not in headers or headers[b"origin"].partition(b"://")[2] == headers.get(b"host"):
            await app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await PlainTextResponse("Other sites' pages may not call this server.", 403)(scope, receive, send)

    return guarded


def main(descriptor: int, with_ui: bool, owns_home: bool) -> None:
    threading.Thread(target=exit_with_parent, daemon=True).start()
    gc.disable()  # collecting during these imports costs half a second
    import uvicorn
    from prefect.server.api.server import create_app

    home = Path(os.environ["PREFECT_HOME"])
    marker = home / "leverlab-migrated"
    app = create_app(ephemeral=not with_ui, final=True)
    gc.freeze()
    gc.enable()

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            with FileLock(home / "leverlab.lock"):  # two first starts would race to migrate the database
                if owns_home and not marker.exists():  # a start that was killed may have left it half made
                    for file in home.glob("prefect.db*"):
                        file.unlink()
                await super().startup(sockets)
                marker.touch()

    Server(uvicorn.Config(same_origin_only(app), log_level="warning")).run([socket.socket(fileno=descriptor)])


if __name__ == "__main__":
    main(int(sys.argv[1]), with_ui="--ui" in sys.argv, owns_home="--own-home" in sys.argv)
