"""The limits of an integral, and how the unit interval is stretched to reach them."""

import math
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import hetero as ht
from hetero.language.types import Array, Bool, Function, Real

MAX_DIMENSION = 64
_NEAREST = 2.0**-200
"""How near a point comes to a finite limit, as a share of the range."""
_FARTHEST = 2.0**100
"""How far it goes toward an infinite one, so that its low powers stay finite."""


class Limits(NamedTuple):
    """The limits of one or more integrals. On one axis, all have the same ends infinite."""

    stretches: tuple[Function, ...]
    """For each axis, one of the functions below."""
    ends: Array
    """[integral, axis]: the lower and upper limit, and the nearest numbers between them."""
    signs: Array
    """[integral]: −1 if an odd number of the limits were reversed, and 0 if two were equal."""


# Each takes a point's distances from both ends of the unit interval, of which the smaller has all
# its digits, and the limits. It gives x, the Jacobian, and whether x was held back from infinity.


def finite(below: Real, above: Real, low: Real, high: Real) -> tuple[Real, Real, Bool]:
    span = high - low
    return low + span * below if below < above else high - span * above, span, False


def upward(below: Real, above: Real, low: Real, high: Real) -> tuple[Real, Real, Bool]:
    far = 1.0 / max(above, 1 / _FARTHEST)
    return low + below * far, far * far, far >= _FARTHEST


def downward(below: Real, above: Real, low: Real, high: Real) -> tuple[Real, Real, Bool]:
    far = 1.0 / max(below, 1 / _FARTHEST)
    return high - above * far, far * far, far >= _FARTHEST


def both_ways(below: Real, above: Real, low: Real, high: Real) -> tuple[Real, Real, Bool]:
    far = 1.0 / max(below * above, 1 / _FARTHEST)
    return (below - above) * far, (below * below + above * above) * far * far, far >= _FARTHEST


_STRETCHES = {(0, 0): finite, (0, 1): upward, (1, 0): downward, (1, 1): both_ways}


def checked_limits(pairs: Any, shape: tuple[int, ...] = ()) -> Limits:
    """From a (low, high) for each axis. For integrals of some `shape`, each may be an array."""
    first, second = _as_arrays(pairs, shape)
    if np.isnan(first).any() or np.isnan(second).any():
        raise ht.InputError("A limit is NaN. Give numbers, or `math.inf` with either sign.")
    signs = np.prod((first < second) * 1.0 - (first > second), axis=1)
    low, high = np.minimum(first, second), np.maximum(first, second)
    is_void = (low == high) & np.isinf(low)
    low, high = np.where(is_void, 0.0, low), np.where(is_void, 0.0, high)

    stretches = []
    for axis in range(low.shape[1]):
        is_open = np.isinf([low[:, axis], high[:, axis]])
        if (is_open != is_open[:, :1]).any():
            raise ht.InputError(
                f"On axis {axis}, some of the integrals have an infinite limit where others have "
                "a finite one. Integrate the two kinds apart."
            )
        stretches.append(_STRETCHES[int(is_open[0, 0]), int(is_open[1, 0])])

    with np.errstate(over="ignore", invalid="ignore", under="ignore"):
        span = np.where(np.isinf(low) | np.isinf(high), 1.0, high - low)
        inner_low = np.maximum(np.nextafter(low, high), low + span * _NEAREST)
        inner_high = np.minimum(np.nextafter(high, low), high - span * _NEAREST)
    if np.isinf(span).any():
        raise ht.InputError("Two limits are too far apart for float64. Use `math.inf` for them.")
    return Limits(tuple(stretches), np.stack([low, high, inner_low, inner_high], axis=-1), signs)


def _as_arrays(pairs: Any, shape: tuple[int, ...]) -> NDArray[np.float64]:
    """[end, integral, axis]"""
    try:
        rows = [
            [np.broadcast_to(np.asarray(x).astype(float, casting="same_kind"), shape) for x in pair]
            for pair in islice(pairs, MAX_DIMENSION + 1)
        ]
        if not rows or any(len(row) != 2 for row in rows):
            raise ValueError
    except (TypeError, ValueError):
        arrays = f" A limit may be an array that broadcasts to {shape}." if shape else ""
        raise ht.InputError(
            f"The limits are {pairs!r:.80}. Give a list with a pair of numbers for each axis, "
            f"such as [(0, 1), (0, math.inf)].{arrays}"
        ) from None
    if len(rows) > MAX_DIMENSION:
        raise ht.InputError(f"These are too many axes. Give at most {MAX_DIMENSION}.")
    return np.array(rows).reshape(len(rows), 2, math.prod(shape)).transpose(1, 2, 0)
