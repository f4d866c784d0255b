"""Files, git and processes. Nothing here knows what an experiment is."""
