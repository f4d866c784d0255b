_target_: pipelines.graders.kinds.file.File
kind: file
path: null
min: null            # 1, or 0 where max is 0
max: null
