name: edge-cases
hypothesis: A server that lists edge cases raises the pass rate.
lever:
  candidates: [edge-cases/edge-cases.json]
