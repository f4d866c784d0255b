_target_: pipelines.graders.kinds.command.Command
kind: command
run: null
