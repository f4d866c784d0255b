"""A finished trial into numbers, and numbers into a verdict."""
