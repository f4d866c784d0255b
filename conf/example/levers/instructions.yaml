name: house-rules
hypothesis: Short house rules raise the pass rate on bug fixes.
lever:
  candidates: [house-rules.md]
