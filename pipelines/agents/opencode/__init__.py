"""OpenCode, through `opencode run`."""

from pipelines.agents.opencode.cli import OpenCode

__all__ = ["OpenCode"]
