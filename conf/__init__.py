"""Hydra config groups, their typed schema and the bundled example."""
