"""Decides when a CLI need not go on: its login is refused, or it has shown whether the skill fires."""

from collections.abc import Callable
from pathlib import Path

from pipelines.agents.account import Account
from pipelines.agents.events import GrowingFile

TRIGGER_TURNS = 5  # in the median real run, a skill first fires at turn 2


class Follower:
    """Follows a running CLI. `find_record` gives the file that has its turns, if its output does not."""

    def __init__(self, account: Account, stdout: Path, find_record: Callable[[], Path | None]) -> None:
        self.account, self.find_record = account, find_record
        self.output = GrowingFile(stdout)
        self.record: GrowingFile | None = None
        self.turns_before_firing = 0

    def is_hopeless(self) -> bool:
        account = self.account
        for event in self.output.new_events():
            if not account.activated:
                self.turns_before_firing = account.finished_turns
            account.follow(event)
        return account.is_hopeless

    def is_settled(self) -> bool:
        if self.is_hopeless():
            return True
        account = self.account
        if self.record is None and (file := self.find_record()):
            self.record = GrowingFile(file)
        for event in self.record.new_events() if self.record else ():
            account.take_record(event)
        if account.ending:  # it is ending by itself, perhaps on a provider's error
            return False
        if not account.activated:
            return account.finished_turns >= TRIGGER_TURNS
        # Ending before the usage of the firing turn is on record could leave the trial with no cost.
        if account.reports_usage_first:
            return account.tokens is not None
        return account.finished_turns > self.turns_before_firing
