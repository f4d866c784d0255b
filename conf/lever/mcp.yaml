_target_: pipelines.levers.mcp.McpLever
_agent_key_: mcp
kind: mcp
baseline: null
candidates: []
