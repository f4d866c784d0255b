"""One module for each `leverlab` command."""
