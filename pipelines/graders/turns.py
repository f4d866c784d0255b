"""Keeps checks apart where they share the machine's ports or paths."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


class Turn:
    overlapped = False  # with another, at any time


class Turns:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._running: list[Turn] = []
        self._queue = threading.Lock()  # held by whoever waits to be alone, so that no newcomer passes

    @contextmanager
    def take(self, *, alone: bool) -> Iterator[Turn]:
        turn = Turn()
        with ExitStack() as held:
            held.enter_context(self._queue)
            with self._changed:
                self._changed.wait_for(lambda: not (alone and self._running))
                self._running.append(turn)
                for other in self._running:
                    other.overlapped |= len(self._running) > 1
            if not alone:
                held.close()
            try:
                yield turn
            finally:
                with self._changed:
                    self._running.remove(turn)
                    self._changed.notify_all()
