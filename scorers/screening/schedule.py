"""Which parts are on in each trial: a round gives each case one subset and its complement.

The subsets come in blocks, within which every two parts are on together exactly as often as apart. A subset less its
complement is free of interactions between two parts, and the blocks differ so that those between three cancel.
"""

import math
from collections.abc import Iterable
from functools import cache
from itertools import count, product

import numpy as np
from numpy.typing import NDArray

Signs = NDArray[np.float64]  # parts lie along the last axis: 1 for on, and -1 for off

MOST_SUBSETS = 192  # each makes two arms
MOST_IN_FULL = 4  # with so few parts, a block holds every subset
# Paley's Hadamard matrices have one row more. Unlike Sylvester's, they make no column the product of three others.
PRIMES = (11, 19, 23, 31)
LEAST_SPARE = 8  # rounds beyond one for each part; with fewer, the wrong part can fit the trials exactly
SEARCH_EFFORT, MOST_TRIES = 4_000_000, 100


def subsets(parts: int, cases: int, k: int, seed: int) -> Signs:
    """By case and round. Each case walks through whole blocks, and the cases share out the rounds that are left."""
    # NumPy keeps this generator's stream the same in every release, which a resume depends on.
    dice = np.random.RandomState(seed % 2**32)
    blocks = _blocks(parts)
    size = blocks.shape[1]
    stride = next(step for step in count(cases) if math.gcd(step, len(blocks)) == 1)  # so a case meets every block
    case, (lap, place) = dice.permutation(cases)[:, None], np.divmod(np.arange(k), size)
    # A small block that is shared out would tie its cases together so tightly that their differences pass for effects.
    length = np.minimum(size, k - lap * size) if parts > MOST_IN_FULL else size
    rows = lap * stride * size + case * length + (place + case) % length
    shuffled = np.concatenate([block[dice.permutation(size)] for block in blocks])
    pool = shuffled[:, dice.permutation(parts)] * dice.choice([-1, 1], parts)
    return np.asarray(pool[rows % len(pool)])


def least_rounds(parts: int) -> int:
    """The rounds, over all cases together, that it takes to tell the parts from each other and from noise."""
    return max(2 * parts, parts + LEAST_SPARE) if parts > 1 else 1


def arm_name(subset: Iterable[float]) -> str:
    return "".join("1" if sign > 0 else "0" for sign in subset)


def signs_of(arms: Iterable[str]) -> Signs:
    return np.array([[1.0 if digit == "1" else -1.0 for digit in arm] for arm in arms])


@cache
def _blocks(parts: int) -> Signs:
    """Each is the first with its columns shuffled and flipped: of several tries, the one that best undoes the rest."""
    first = _first_block(parts)
    if parts <= MOST_IN_FULL:
        return np.stack([first] * (MOST_SUBSETS // len(first)))
    dice, blocks = np.random.RandomState(0), [first]
    aliasing = _aliasing(first)
    while (len(blocks) + 1) * len(first) <= MOST_SUBSETS:
        tries = [
            first[:, dice.permutation(parts)] * dice.choice([-1, 1], parts)
            for _ in range(min(MOST_TRIES, SEARCH_EFFORT // parts**4))
        ]
        # Whole numbers, so that no machine rounds its way to another choice.
        blocks.append(min(tries, key=lambda block: np.square(np.square(aliasing + _aliasing(block))).sum()))
        aliasing += _aliasing(blocks[-1])
    return np.stack(blocks)


def _first_block(parts: int) -> Signs:
    if parts <= MOST_IN_FULL:
        return np.array([(1.0, *others) for others in product((1.0, -1.0), repeat=parts - 1)])
    prime = next(prime for prime in PRIMES if prime + 1 >= parts)
    numbers = np.arange(prime)
    matrix = np.ones((prime + 1, prime + 1))
    matrix[1:, 1:] = np.where(np.isin((numbers[:, None] - numbers) % prime, numbers**2 % prime), -1, 1)
    return matrix[:, -parts:]


def _aliasing(block: Signs) -> NDArray[np.int64]:
    """For every four parts, how far each one agrees with the product of the other three."""
    one, other = np.triu_indices(block.shape[1], 1)
    products = block[:, one] * block[:, other]
    return np.asarray((products.T @ products)[other[:, None] < one], np.int64)
