lever:
  candidates: [skills/tests-first]
