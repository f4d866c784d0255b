"""Turns commits that changed both source and tests into cases."""
