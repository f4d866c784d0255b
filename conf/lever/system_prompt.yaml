_target_: pipelines.levers.system_prompt.SystemPromptLever
_agent_key_: system_prompt
kind: system_prompt
baseline: null
candidates: []
