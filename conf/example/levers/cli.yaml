name: other-cli
hypothesis: The other CLI fixes more bugs.
lever:
  baseline: {kind: simulated, name: simulated-one, model: simulated-small}
  candidates: [{kind: simulated, name: simulated-two, model: simulated-large}]
