defaults:
  - agent: claude
  - lever: skill
  - task: default
  - runner: local
  - _self_

name: null
hypothesis: null
k: 10
stop: fixed
primary: null        # passed, where the cases measure it
margin: 0.1
goal: better
pass_margin: 0.1     # how far the pass rate may fall when another metric is primary
timeout: 900
max_turns: null
workers: 4
budget_usd: null
retries: 3           # further attempts at a trial whose service failed
retry_delay: 2       # seconds before the first of them; each later wait is four times as long
judge: null
grader: null         # the agent that grades rubrics; by default the baseline's
seed: null
fail_on: []
resume: null
reuse: null          # an experiment's ID, or last: take the baseline's trials from it
confirm: true
json: false
out: .leverlab
