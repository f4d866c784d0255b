"""Trials done, spend and time left, on stderr."""

import threading
import time
from typing import Self

from rich import progress
from rich.table import Column
from rich.text import Text

from reports import formats
from reports.terminal.console import plain_console

# With no terminal, a line for each quarter of the run, and between them one now and then to show that it is alive.
_PLAIN_STEPS = 4
_PLAIN_SILENCE_SECONDS = 300


class Progress:
    """A bar on a terminal, else a few plain lines. Any thread may update it."""

    def __init__(self, total: int, label: str, unit: str = "trials") -> None:
        self._total, self._done = total, 0
        self._label, self._unit = formats.one_line(label), unit
        self._spent_usd: float | None = None
        self._pace_from: tuple[float, int] | None = None
        self._started = time.monotonic()
        self._printed = (self._started, 0)
        self._lock = threading.Lock()
        self._console = plain_console(stderr=True)
        self._bar = progress.Progress(
            progress.SpinnerColumn(),
            progress.TextColumn("{task.description}", style="bold", markup=False, table_column=Column(overflow="fold")),
            progress.BarColumn(bar_width=20),
            progress.TextColumn("{task.fields[status]}", markup=False),
            console=self._console,
            refresh_per_second=4,
            transient=True,
            redirect_stdout=False,  # stdout may be carrying result.json
        )
        self._task = self._bar.add_task(self._label, total=total, status=self._status())

    def __enter__(self) -> Self:
        if self._console.is_interactive:
            self._bar.start()
        else:
            self._print_status()
        return self

    def __exit__(self, *_: object) -> None:
        if self._console.is_interactive:
            self._bar.stop()
        elif self._done != self._printed[1]:
            self._print_status()

    def update(self, done: int, spent_usd: float | None = None, total: int | None = None) -> None:
        """`done` and `spent_usd` are running totals; `total` replaces the number of trials expected."""
        with self._lock:
            self._done = done
            self._total = self._total if total is None else total
            self._spent_usd = self._spent_usd if spent_usd is None else spent_usd
            # A resumed run starts with trials that took it no time, so they do not count towards its pace.
            self._pace_from = self._pace_from or ((self._started, 0) if done == 1 else (time.monotonic(), done))
            if self._console.is_interactive:
                self._bar.update(self._task, completed=done, total=self._total, status=self._status())
            elif self._line_is_due():
                self._print_status()

    def note(self, text: str) -> None:
        """A line that stays, above the bar."""
        self._console.print(Text(formats.printable(text)), soft_wrap=True)

    def _line_is_due(self) -> bool:
        printed_at, printed_done = self._printed
        step = max(self._total, 1) / _PLAIN_STEPS
        return self._done // step > printed_done // step or time.monotonic() - printed_at > _PLAIN_SILENCE_SECONDS

    def _print_status(self) -> None:
        self._printed = (time.monotonic(), self._done)
        self.note(f"{self._label}: {self._status()}")

    def _status(self) -> str:
        parts = [f"{self._done:,}/{self._total:,} {self._unit}"]
        if self._spent_usd is not None:
            parts.append(f"{formats.money(self._spent_usd)} spent")
        if self._pace_from and self._pace_from[1] < self._done < self._total:
            since, done_then = self._pace_from
            left = (time.monotonic() - since) / (self._done - done_then) * (self._total - self._done)
            parts.append(f"about {formats.duration(max(1, round(left)))} left")
        return " · ".join(parts)
