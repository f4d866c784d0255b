_target_: pipelines.levers.cli.CliLever
kind: cli
baseline: null
candidates: []
