"""The independent gate. It only reads, and recomputes what it needs from the stored trials."""
