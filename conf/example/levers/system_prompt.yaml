name: house-prompt
hypothesis: The house rules, in the system prompt, raise the pass rate.
lever:
  candidates: [house-rules.md]
