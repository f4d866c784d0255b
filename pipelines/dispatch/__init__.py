"""Which trial starts when: the queue, the budget, retries and the journal."""
