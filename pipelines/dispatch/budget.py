"""Keeps spending within `budget_usd`, counting what is under way at the mean cost so far."""

import threading
from collections import Counter, defaultdict
from collections.abc import Sequence

ROUNDING = 1e-9
MOST_UNPRICED = 3


class Budget:
    """Spenders are arms, the judge and the grader."""

    def __init__(self, limit: float | None) -> None:
        self.limit = limit
        self.spent: float | None = None
        self._lock = threading.Lock()
        self._totals: defaultdict[object, float] = defaultdict(float)
        self._priced: Counter[object] = Counter()
        self._unpriced: Counter[object] = Counter()  # under way, or ended with no cost reported

    def charge(self, spender: object, cost: float | None, *, typical: bool = True) -> None:
        """An attempt that the service cut short costs money, but says nothing of what the next will cost."""
        with self._lock:
            if cost is not None:
                self.spent = (self.spent or 0) + cost
        if typical:
            self.learn(spender, cost)

    def learn(self, spender: object, cost: float | None) -> None:
        """What one whole run by the spender cost."""
        with self._lock:
            if cost is None:
                self._unpriced[spender] += 1
            else:
                self._totals[spender] += cost
                self._priced[spender] += 1

    def admit(self, spenders: Sequence[object], *, idle: bool) -> bool:
        """Commit to one run by each, if all fit. Until a spender's price is known, they go only when nothing runs."""
        with self._lock:
            if self.limit is not None:
                unknown = any(not self._priced[spender] for spender in spenders)
                committed = (self.spent or 0) + sum(map(self._price, self._unpriced.elements()))
                expected = committed + sum(map(self._price, spenders))
                if committed >= self.limit - ROUNDING or expected > self.limit + ROUNDING or (unknown and not idle):
                    return False
            self._unpriced.update(spenders)
            return True

    def release(self, spender: object) -> None:
        with self._lock:
            self._unpriced[spender] -= 1

    def allows_retry(self, last_cost: float | None) -> bool:
        """Whether all that is under way still fits. What has no price yet may cost as much as the failed attempt."""
        with self._lock:
            committed = sum(self._price(spender) or last_cost or 0 for spender in self._unpriced.elements())
            return self.limit is None or (self.spent or 0) + max(committed, 2 * ROUNDING) <= self.limit + ROUNDING

    def is_blind_to(self, spender: object) -> bool:
        """Runs that crash with no cost count at the spender's mean, which takes one run that has a cost."""
        with self._lock:
            return not self._priced[spender] and self._unpriced[spender] > MOST_UNPRICED

    def _price(self, spender: object) -> float:
        return self._totals[spender] / self._priced[spender] if self._priced[spender] else 0
