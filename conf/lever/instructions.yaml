_target_: pipelines.levers.instructions.InstructionsLever
kind: instructions
baseline: null
candidates: []
