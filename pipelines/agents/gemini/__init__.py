"""Gemini CLI."""

from pipelines.agents.gemini.cli import Gemini

__all__ = ["Gemini"]
