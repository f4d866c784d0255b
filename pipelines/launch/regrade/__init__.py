"""`leverlab regrade`: an experiment's stored submissions, scored by its spec file as that is now."""
