_target_: pipelines.graders.kinds.rubric.Rubric
kind: rubric
criterion: null
target: null         # the answer and the submitted files; or as for match
