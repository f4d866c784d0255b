"""Reads trials that were made elsewhere."""
