name: larger-model
hypothesis: The larger model fixes more bugs.
lever:
  baseline: gpt-5-mini
  candidates: [gpt-5]
