_target_: pipelines.agents.simulated.Simulated
kind: simulated
name: null
model: null
bin: null
args: []
env: {}
skills_dir: .agents/skills
