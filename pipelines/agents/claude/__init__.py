"""Claude Code, through `claude -p`."""

from pipelines.agents.claude.cli import Claude

__all__ = ["Claude"]
