_target_: pipelines.levers.skill.SkillLever
kind: skill
baseline: null
candidates: []
