"""Trials in which a function or a command answers one input."""

from pipelines.trials.code.harness import CodeHarness

__all__ = ["CodeHarness"]
