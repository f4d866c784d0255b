name: reminder
hypothesis: A reminder as the session starts raises the pass rate.
lever:
  candidates: [careful-fixes/hooks/hooks.json]
