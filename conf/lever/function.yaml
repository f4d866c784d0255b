_target_: pipelines.levers.function.FunctionLever
kind: function
baseline: null
candidates: []
