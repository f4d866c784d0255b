_target_: pipelines.levers.instructions.InstructionsLever
kind: instructions
baseline: null
candidates: []
path: null           # of the file in the repository; by default the one that the CLI reads at its root
