_target_: pipelines.levers.none.NoLever
kind: none
