_target_: pipelines.levers.parts.PartsLever
kind: parts
of: null             # a Markdown file, a folder of skills, a plugin or an MCP file
level: null          # of the headings that begin a Markdown file's parts; by default the highest that has several
path: null           # as for lever=instructions
