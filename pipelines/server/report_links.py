"""Serves reports while `leverlab serve` runs, since a browser will not follow a link from a web page to a file.

They have a port of their own, so that a report is never on the origin that holds the Prefect password. Each results
folder is reached by an address that cannot be guessed.
"""

import hmac
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from pipelines.server.connection import local_secret, serving, state_folder
from scorers.layout import REPORT_FILE


class Handler(SimpleHTTPRequestHandler):
    def guess_type(self, path: Any) -> str:
        return f"text/{'html' if Path(path).name == REPORT_FILE else 'plain'}; charset=utf-8"

    def end_headers(self) -> None:
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Referrer-Policy", "no-referrer")
        super().end_headers()

    def list_directory(self, path: Any) -> None:
        self.send_error(HTTPStatus.NOT_FOUND)

    def log_message(self, *_: Any) -> None:
        return


def links_folder() -> Path:
    (folder := state_folder() / "reports").mkdir(exist_ok=True)
    return folder


@contextmanager
def report_server(listener: socket.socket) -> Iterator[str]:
    server = ThreadingHTTPServer(listener.getsockname(), partial(Handler, directory=links_folder()), False)
    server.socket.close()
    server.socket = listener
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with server:
        try:
            yield "http://{}:{}".format(*listener.getsockname())
        finally:
            server.shutdown()


def report_link(report: Path, experiments: Path) -> str:
    """To a report under the folder of experiments: through the server if there is one, else to the file."""
    if not (address := serving()):
        return report.as_uri()
    token = hmac.new(local_secret("links").encode(), os.fsencode(experiments), "sha256").hexdigest()[:32]
    with suppress(FileExistsError):
        (links_folder() / token).symlink_to(experiments)
    return f"{address.reports}/{token}/{report.relative_to(experiments)}"
