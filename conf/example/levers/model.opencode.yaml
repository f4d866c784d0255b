name: larger-model
hypothesis: The larger model fixes more bugs.
lever:
  baseline: anthropic/claude-haiku-4-5
  candidates: [anthropic/claude-sonnet-4-5]
