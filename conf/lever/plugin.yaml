_target_: pipelines.levers.plugin.PluginLever
_agent_key_: plugins
kind: plugin
baseline: null
candidates: []
