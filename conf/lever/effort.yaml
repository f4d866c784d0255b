_target_: pipelines.levers.effort.EffortLever
_agent_key_: effort
kind: effort
baseline: null
candidates: []
