"""Commands, Prefect flows, workspaces, agents, levers, the store and experiment authoring."""

from pipelines.system.import_path import put_users_folders_last

put_users_folders_last()
