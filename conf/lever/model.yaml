_target_: pipelines.levers.model.ModelLever
kind: model
baseline: null
candidates: []
