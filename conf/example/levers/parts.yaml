name: handbook
hypothesis: Only some sections of the handbook earn their tokens.
k: 30
lever:
  of: handbook.md
