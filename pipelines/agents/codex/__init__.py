"""Codex, through `codex exec`."""

from pipelines.agents.codex.cli import Codex

__all__ = ["Codex"]
