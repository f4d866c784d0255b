_target_: pipelines.levers.skill.SkillLever
_agent_key_: skills
kind: skill
baseline: null
candidates: []
