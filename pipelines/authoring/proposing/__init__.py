"""Drafts arms and cases from a change."""
