name: larger-model
hypothesis: The larger model fixes more bugs.
lever:
  baseline: haiku
  candidates: [sonnet]
