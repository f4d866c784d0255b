"""One module for each format of document. Each has `load(stream)`, and `lines` of what that returns."""
