_target_: pipelines.levers.hooks.HooksLever
_agent_key_: hooks
kind: hooks
baseline: null
candidates: []
