"""Private repositories for trials: made once, reset exactly, and read back without trusting them."""
