_target_: pipelines.graders.kinds.number.Number
kind: number
run: null
direction: null      # lower or higher is better
