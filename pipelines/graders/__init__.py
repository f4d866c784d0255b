"""An agent's work into scores: the checks, what protects them, and the blind judge."""
