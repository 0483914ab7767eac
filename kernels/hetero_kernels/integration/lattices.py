"""The points within a cell, which form a lattice with a random shift.

Each point alone is uniform in its cell, so their mean is unbiased; together they are more even than
random points, above all along each axis. They are folded by the tent map, with which the error for
a smooth integrand falls as 1/n² (Hickernell, 2002).
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hetero.language.types import Integer, Real

_FEWEST_CELLS = 256
_MULTIPLIERS = {
    1: (0, 0, 0), 3: (1, 1, 1), 5: (2, 2, 2), 7: (2, 2, 2), 13: (5, 2, 2), 19: (7, 3, 4),
    31: (12, 7, 12), 43: (12, 15, 12), 61: (17, 21, 16), 89: (34, 27, 27),
    127: (29, 24, 36), 181: (70, 50, 40), 251: (70, 54, 46), 359: (105, 92, 61),
    509: (151, 118, 58), 719: (266, 67, 67), 1021: (374, 223, 223),
}  # fmt: skip
"""Korobov's, by the number of points: for 2 dimensions, up to 4, and more.
`tools/derive_lattices.py` finds them."""


class Lattice(NamedTuple):
    points: int
    steps: tuple[Real, ...]
    """From one point to the next, on each axis."""

    def point(self, shift: Sequence[Real], number: Integer) -> list[Real]:
        """In the unit cube."""
        places = [u + step * number for u, step in zip(shift, self.steps, strict=False)]
        return [2 * abs(place - np.rint(place)) for place in places]


def lattice(dimension: int, evaluations: int = 0) -> Lattice:
    """For a pass of so many evaluations, which must leave enough cells to estimate an error."""
    most = min(evaluations // (2 * _FEWEST_CELLS), math.isqrt(evaluations) // 3)
    points = max(n for n in _MULTIPLIERS if n <= max(1, most))
    multiplier = _MULTIPLIERS[points][(dimension > 2) + (dimension > 4)]
    powers = (pow(multiplier, axis, points) for axis in range(dimension))
    return Lattice(points, tuple(np.float64(power / points) for power in powers))
