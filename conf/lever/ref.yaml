_target_: pipelines.levers.ref.RefLever
kind: ref
baseline: null
candidates: []
