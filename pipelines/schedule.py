"""Decides which trials to start next: rounds in seeded order, run a little ahead so that no worker idles."""

import random
from collections import Counter, deque
from collections.abc import Iterable

import pandas as pd

from pipelines.plan import Job
from scorers import Design, next_round
from scorers.trial import Trial, columns

Block = list[Job]  # one case in one round, for each arm: started together, to keep the arms balanced


def job_of(trial: Trial) -> Job:
    return Job(trial.case_id, trial.arm, trial.trial)


class Schedule:
    def __init__(self, design: Design, earlier: Iterable[Trial], owed: Iterable[Job], workers: int) -> None:
        """`earlier` and `owed` come from runs that were cut short; going through the rounds again finds the gaps."""
        self.design = design
        # Trials begun beyond the round that is to be looked at next are spent even if that look ends the experiment.
        self.lead = 2 * workers if design.stop == "early" else float("inf")
        self.finished: dict[int, list[Trial]] = {}
        self.issued: set[Job] = set()
        self.per_arm: Counter[tuple[str, str]] = Counter()
        self.per_round: Counter[int] = Counter()
        self.seen = columns([])
        self.round = 1
        self.wanted = next_round(design, pd.DataFrame(self.seen))
        earlier = list(earlier)
        for trial in earlier:
            if trial.status != "error":
                self.issue([job_of(trial)])
                self.record(trial)
        again = [job for job in dict.fromkeys([*owed, *map(job_of, earlier)]) if job not in self.issued]
        self.again = deque([job] for job in again)
        self.queue: deque[Block] = deque()
        self.queued_through = 0

    def issue(self, block: Block) -> None:
        self.issued.update(block)
        self.per_arm.update((job.case_id, job.arm) for job in block)
        self.per_round.update(job.round for job in block)

    def record(self, trial: Trial) -> None:
        self.finished.setdefault(trial.trial, []).append(trial)

    def upcoming(self) -> Block:
        """What to start next, once `issue` is told so. Empty while there is nothing to start before a trial ends."""
        while self.again and self.again[0][0] in self.issued:
            self.again.popleft()
        if self.again:
            return self.again[0]
        while True:
            block = self.first_open_block()
            if (block and block[0].round == self.round) or not self.round_has_ended():
                lead = sum(self.per_round[number] for number in range(self.round + 1, self.queued_through + 1))
                return block if block and (block[0].round == self.round or lead < self.lead) else []
            if not self.wanted and not any(number >= self.round for number in self.per_round):
                return []
            self.look()

    def first_open_block(self) -> Block:
        while any(self.per_arm[pair] < self.design.k for pair in self.wanted):
            if not self.queue:
                self.queued_through = max(self.queued_through + 1, self.round)
                self.queue.extend(self.blocks(self.queued_through))
            if block := [job for job in self.queue[0] if self.is_open(job)]:
                return block
            self.queue.popleft()
        return []

    def is_open(self, job: Job) -> bool:
        return job not in self.issued and self.per_arm[job.case_id, job.arm] < self.design.k

    def blocks(self, number: int) -> list[Block]:
        dice = random.Random(f"{self.design.seed} {number}")
        by_case: dict[str, Block] = {}
        for case_id, arm in sorted(set(self.wanted)):
            by_case.setdefault(case_id, []).append(Job(case_id, arm, number))
        return [dice.sample(block, len(block)) for block in dice.sample(list(by_case.values()), len(by_case))]

    def round_has_ended(self) -> bool:
        """Once the design has said stop, what was begun ahead counts as one last round."""
        if self.wanted:
            return len(self.finished.get(self.round, ())) == self.per_round[self.round]
        return sum(map(len, self.finished.values())) == len(self.issued)

    def look(self) -> None:
        last = self.round if self.wanted else max(self.per_round)
        if self.design.stop == "fixed":  # its rounds do not depend on the outcomes
            self.wanted = self.wanted if last < self.design.k else []
        else:
            fresh = columns(
                [trial for number in range(self.round, last + 1) for trial in self.finished.get(number, ())]
            )
            for name, values in fresh.items():
                self.seen[name] += values
            needed = ("case_id", "arm", "status", "outcome", "passed", self.design.primary)
            self.wanted = next_round(self.design, pd.DataFrame({name: self.seen[name] for name in needed}))
            self.queue.clear()
            self.queued_through = last
        self.round = last + 1
