"""Starts trials while the design and the budget allow, and records each at once."""

import signal
import threading
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import copy_context
from functools import partial
from typing import Any, Protocol, TypeVar

from pipelines.agents import AgentRun
from pipelines.dispatch.budget import Budget
from pipelines.dispatch.queue import PartsQueue, ReusingQueue, TrialQueue
from pipelines.dispatch.reusing import baseline_gaps, settle_reuse
from pipelines.errors import Stopped
from pipelines.results.publish import Stop
from pipelines.store import Experiment
from pipelines.store.experiment import total
from pipelines.trials import Harness, TrialError
from scorers.trial import Trial, TrialKey

Done = TypeVar("Done")
Work = tuple[object, Callable[[], Done | None]]  # who spends, and what to do

INTERRUPTED = Stop("interrupted", "interrupted")
LONGEST_WAIT_SECONDS = 3600
FAILURES_THAT_END_THE_RUN = 3  # in a row, each after all its retries


class Watcher(Protocol):
    def __call__(self, done: int, spent_usd: float | None) -> None: ...


class Dispatcher:
    def __init__(self, harness: Harness, experiment: Experiment) -> None:
        self.harness, self.experiment, self.spec = harness, experiment, harness.plan.spec
        self.budget = Budget(self.spec.budget_usd)
        for attempt in experiment.attempts():
            self.charge(attempt)
        for charge in experiment.charges():
            self.budget.charge(charge.reason, charge.cost_usd, typical=False)
        self.stopped: Stop | None = None  # why it ended before the design did
        self.halting = threading.Event()
        self.tell: Callable[[str], None] = lambda _: None
        self.failures_in_a_row: Counter[object] = Counter()  # by spender: one arm's service may be down

    def charge(self, trial: Trial) -> None:
        """Its rubrics were charged as they were asked, but belong to the price of the next."""
        spender = self.harness.plan.priced_as(trial.arm)
        self.budget.charge(spender, None if trial.reused_from else trial.cost_usd, typical=False)
        if trial.status != "error":
            self.budget.learn(spender, total((trial.cost_usd, trial.grading_usd)) if trial.was_run else 0)

    def halt(self, reason: Stop) -> None:
        """Start nothing more. What is running has been paid for, so it may finish."""
        if not self.halting.is_set() or reason == INTERRUPTED:
            self.stopped = reason
        self.halting.set()

    def interrupt(self) -> None:
        self.halt(INTERRUPTED)
        self.harness.supervisor.stop()

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """A signal ends the agents, but raises nothing, so that it cannot strike in the middle of a write."""

        def stop() -> None:
            self.interrupt()
            self.tell("Stopping. Every finished trial is kept.")

        def interrupt(*_: object) -> None:
            threading.Thread(target=stop).start()

        numbers = (
            [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
            if threading.current_thread() is threading.main_thread()
            else []
        )
        before = {
            number: signal.signal(number, interrupt) for number in numbers if signal.getsignal(number) != signal.SIG_IGN
        }
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def run_trials(self, attempt: Callable[[TrialKey], Trial], watcher: Watcher) -> list[Trial]:
        """Returns those that were scored now, and not by an earlier run."""
        plan = self.harness.plan
        scored = self.run_queue(attempt, watcher)
        is_untested = self.experiment.old_trials() and not (self.experiment.reuse() or self.stopped)
        if is_untested and not (reuse := settle_reuse(plan, self.experiment)).trials:
            self.tell(f"The old trials are not used, since {reuse.reason}. The baseline now runs in full.")
            scored += self.run_queue(attempt, watcher)
        return scored

    def queue(self, earlier: list[Trial], unscored: list[TrialKey]) -> TrialQueue:
        design, workers, reuse = self.harness.plan.design(), self.spec.workers, self.experiment.reuse()
        if reuse and not reuse.trials:
            return TrialQueue(design, earlier, [*unscored, *baseline_gaps(design.baseline, earlier)], workers)
        if old := self.experiment.old_trials():
            return ReusingQueue(design, earlier, unscored, workers, old)
        return (PartsQueue if design.parts else TrialQueue)(design, earlier, unscored, workers)

    def run_queue(self, attempt: Callable[[TrialKey], Trial], watcher: Watcher) -> list[Trial]:
        earlier, priced_as = (
            [trial for trial in self.experiment.trials() if not trial.reused_from],
            self.harness.plan.priced_as,
        )
        scored = {trial.key for trial in earlier if trial.status != "error"}
        unscored = self.harness.owed(self.experiment.trial_folders)
        for key in scored.intersection(unscored):
            self.harness.recorded(key, self.experiment.trial_folders)
        queue = self.queue(earlier, unscored)
        fresh: list[Trial] = []

        def next_block(idle: bool) -> list[Work[Trial]]:
            block = queue.upcoming()
            paid = bool(block) and block[0] in unscored
            if not block or not (paid or self.admit([priced_as(key.arm) for key in block], idle)):
                return []
            queue.issue(block)
            return [(None if paid else priced_as(key.arm), partial(self.run_trial, attempt, key)) for key in block]

        def finished(trial: Trial) -> None:
            queue.record(trial)
            if trial.status != "error":
                fresh.append(trial)
            watcher(len(scored) + len(fresh), self.budget.spent)

        watcher(len(scored), self.budget.spent)
        self.keep_busy(next_block, finished)
        return fresh

    def admit(self, spenders: list[Any], idle: bool) -> bool:
        admitted = self.budget.admit(spenders, idle=idle)
        if idle and not admitted:
            limit, spent = self.budget.limit, self.budget.spent or 0
            self.halt(Stop("budget", f"budget_usd (${limit:g}) allows no more; ${spent:.2f} is spent"))
        return admitted

    def keep_busy(self, next_block: Callable[[bool], list[Work[Done]]], finished: Callable[[Done], None]) -> None:
        ready: deque[Work[Done]] = deque()
        running: dict[Future[Done | None], object] = {}
        with ThreadPoolExecutor(self.spec.workers) as pool:
            try:
                while True:
                    while len(running) < self.spec.workers and not self.halting.is_set():
                        ready.extend(() if ready else next_block(not running))
                        if not ready:
                            break
                        spender, work = ready.popleft()
                        running[pool.submit(copy_context().run, work)] = spender
                    if not running:
                        return
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        if (spender := running.pop(future)) is not None:
                            self.budget.release(spender)
                        if (outcome := future.result()) is not None:
                            finished(outcome)
            except BaseException:
                self.interrupt()
                raise

    def may_retry(self, spender: object, failures: int, retry: bool, failed: Trial | AgentRun) -> bool:
        """After a failure of the service or the harness: wait, or else decide whether the run can go on."""
        if retry and failures <= self.spec.retries and self.budget.allows_retry(failed.cost_usd):
            delay = min(self.spec.retry_delay * 4 ** (failures - 1), LONGEST_WAIT_SECONDS)
            if not self.halting.is_set():
                self.tell(f"Not scored, trying again in {delay:g} s: {failed.detail}")
            return not self.halting.wait(delay)
        self.failures_in_a_row[spender] += 1
        if not retry or self.failures_in_a_row[spender] >= FAILURES_THAT_END_THE_RUN:
            self.halt(Stop("failure", failed.detail or "the service kept failing"))
        self.stopped = self.stopped or Stop("failure", f"an attempt kept failing: {failed.detail}")
        return False

    def run_trial(self, attempt: Callable[[TrialKey], Trial], key: TrialKey) -> Trial | None:
        failures, spender = 0, self.harness.plan.priced_as(key.arm)
        while True:
            try:
                trial, retry = attempt(key), False
            except TrialError as error:
                trial, retry = error.trial, error.retry
            except Stopped:
                return None
            self.charge(trial)
            try:
                self.experiment.journal.append("attempts", trial)
            except OSError as error:
                self.halt(Stop("failure", f"could not write to {self.experiment.folder}: {error.strerror}"))
                return None
            if trial.status != "error":
                break
            failures += 1
            if not self.may_retry(spender, failures, retry, trial):
                return trial
        self.failures_in_a_row[spender] = 0
        self.harness.recorded(key, self.experiment.trial_folders)
        unpriced = self.budget.limit is not None and trial.was_run and trial.cost_usd is None
        if unpriced and (trial.status == "completed" or self.budget.is_blind_to(spender)):
            self.halt(Stop("failure", f"the trial {key} reported no cost, so budget_usd cannot be kept"))
        return trial
