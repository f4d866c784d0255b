name: larger-model
hypothesis: The larger model fixes more bugs.
lever:
  baseline: gemini-2.5-flash
  candidates: [gemini-2.5-pro]
