"""Sums of money, in whole cents."""


def split(total: int, people: int) -> list[int]:
    """Each person's share of the total."""
    if people < 1:
        raise ValueError("there must be at least one person")
    return [total // people] * people


def with_tax(net: int, percent: int) -> int:
    """The gross amount, with half a cent rounded up."""
    return net + (net * percent + 50) // 100
