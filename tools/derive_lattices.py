"""Prints the table of Korobov lattices in `hetero_kernels/integration/lattices.py`.

For each prime and each class of dimensions, the multiplier is the one with the least worst-case
error P₂, by the sum of its logarithms over the class. Many axes are given less weight each.
"""

import numpy as np

PRIMES = 3, 5, 7, 13, 19, 31, 43, 61, 89, 127, 181, 251, 359, 509, 719, 1021
CLASSES = ([2], 1.0), ([3, 4], 0.3), ([4, 8, 16], 0.1)


def badness(points: int, multiplier: int, dimensions: list[int], weight: float) -> float:
    steps = [pow(multiplier, axis, points) for axis in range(max(dimensions))]
    x = np.outer(np.arange(points), steps) % points / points
    errors = np.cumprod(1 + weight * 2 * np.pi**2 * (x * x - x + 1 / 6), axis=1).mean(axis=0) - 1
    return round(float(np.log(errors[np.subtract(dimensions, 1)]).sum()), 9)


def best(points: int, dimensions: list[int], weight: float) -> int:
    return min(range(1, points // 2 + 1), key=lambda a: badness(points, a, dimensions, weight))


print({points: tuple(best(points, *each) for each in CLASSES) for points in PRIMES})
