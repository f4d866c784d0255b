name: larger-model
hypothesis: The larger model fixes more bugs.
lever:
  baseline: simulated-small
  candidates: [simulated-large]
