_target_: pipelines.runners.local.LocalRunner
kind: local
