name: careful-fixes
hypothesis: The plugin raises the pass rate on bug fixes.
lever:
  candidates: [careful-fixes]
