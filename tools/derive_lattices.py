"""Prints the table of Korobov lattices in `hetero_kernels/integration/lattices.py`.

For each prime, the multiplier is the one with the least worst-case error P₂, taken over several
dimensions at once: the sum of its logarithms in 2, 4, 8 and 16.
"""

import numpy as np

PRIMES = 3, 5, 7, 13, 19, 31, 43, 61, 89, 127, 181, 251, 359, 509, 719, 1021


def badness(points: int, multiplier: int) -> float:
    steps = [pow(multiplier, axis, points) for axis in range(16)]
    x = np.outer(np.arange(points), steps) % points / points
    errors = np.cumprod(1 + 0.1 * 2 * np.pi**2 * (x * x - x + 1 / 6), axis=1).mean(axis=0) - 1
    return round(float(np.log(errors[[1, 3, 7, 15]]).sum()), 9)


print({n: min(range(1, n // 2 + 1), key=lambda a: badness(n, a)) for n in PRIMES})
