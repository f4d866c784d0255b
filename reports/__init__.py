"""A result into HTML, Markdown and terminal text. Nothing here computes a statistic."""
