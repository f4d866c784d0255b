# The bundled example: three bugs in a small invoicing library. `agent=claude` runs it for real.
name: tests-first
hypothesis: Writing a failing test before the fix raises the pass rate on bug fixes.
agent: {kind: simulated}
lever: {kind: skill}   # the arms of each lever stand in levers/
task:
  repo: project
  test: python3 -m unittest
  lint: python3 tools/lint.py
  build: python3 -m compileall -q invoicing
  cases:
    - id: split-bill
      prompt: >-
        split() in invoicing/money.py loses cents: split(100, 3) adds up to 99. The shares must add up to the
        total and differ by at most a cent, the larger ones first. Fix it.
      hidden: cases/split-bill
    - id: due-date
      prompt: >-
        add_months() in invoicing/dates.py raises for an invoice dated 31 January. It should give the last day
        of a shorter month. Fix it.
      hidden: cases/due-date
    - id: parse-amount
      prompt: >-
        parse_cents() in invoicing/parsing.py reads "19.99" as 1998 cents. Every amount with up to two
        decimals must be read exactly. Fix it.
      hidden: cases/parse-amount
