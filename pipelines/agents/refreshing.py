"""Has one attempt refresh a stale login while the others wait, since a refresh token may be spent only once."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

LOCK = "leverlab.lock"  # beside the login; a CLI would wait on a lock of its own that we held
START_SECONDS = 15  # a token that goes stale so soon would do so while the CLIs start
LONGEST_TURN_SECONDS = 30  # for a CLI that works on without a refresh
WATCH_SECONDS = 0.05


@contextmanager
def refreshed_once(login: Path, stale_at: Callable[[], float], stopping: threading.Event) -> Iterator[None]:
    """While the login is stale, only one enters. The others follow as soon as its CLI has saved a new token."""
    lock = FileLock(login.resolve().with_name(LOCK), thread_local=False)
    ended = threading.Event()

    def is_stale() -> bool:
        return stale_at() <= time.time() + START_SECONDS

    def release_when_fresh() -> None:
        deadline = time.monotonic() + LONGEST_TURN_SECONDS
        while is_stale() and time.monotonic() < deadline and not ended.is_set():
            ended.wait(WATCH_SECONDS)
        lock.release()

    while not lock.is_locked and is_stale() and not stopping.is_set():
        with suppress(Timeout):
            lock.acquire(timeout=WATCH_SECONDS)
    if not lock.is_locked:
        yield
        return
    (watcher := threading.Thread(target=release_when_fresh, daemon=True)).start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()
