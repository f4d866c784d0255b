name: lower-effort
hypothesis: A low effort fixes as many bugs, for less.
goal: cheaper
lever:
  candidates: [low]
