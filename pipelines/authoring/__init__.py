"""Drafts experiments: from a repository's build files, from its history, or from a change to it."""
