"""The inputs that all contenders share, and the answers by NumPy."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from bandwidth import FACTOR

from hetero.language.types import Array
from hetero_apps.gallery import blackscholes, julia
from hetero_apps.himeno.stencil import OMEGA
from peers.task import totals

INTERIOR = (slice(1, -1),) * 3


def vector(size: int, seed: int = 1) -> Array:
    return np.random.default_rng(seed).random(size)


def triad_inputs(size: int) -> tuple[Array, Array]:
    return vector(size), vector(size, seed=2)


def triad_answer(size: int) -> list[float]:
    b, c = triad_inputs(size)
    return totals(b + FACTOR * c)


def sum_answer(size: int) -> list[float]:
    return totals(vector(size))


def himeno_inputs(size: int) -> tuple[Array, list[Array]]:
    """The pressure, and the twelve coefficients: a0 to a3, b0 to b2, c0 to c2, mask and source.

    The standard values cost the same, but their zeros and ones would hide a wrong neighbour.
    """
    shape = size, size, 2 * size
    pressure = np.random.default_rng(1).random(shape, np.float32)
    return pressure, [np.full(shape, 0.3 + number / 20, np.float32) for number in range(12)]


def padded(field: Array) -> Array:
    """With a spare plane and row, as in the original, so that fields use different cache sets."""
    return np.pad(field, [(0, 1), (0, 1), (0, 0)])


def himeno_residual(p: Callable[[int, int, int], Any], coefficients: Sequence[Any]) -> Any:
    """For whole arrays. `p` gives the pressure at an offset."""
    a0, a1, a2, a3, b0, b1, b2, c0, c1, c2, mask, source = coefficients
    total = (
        a0 * p(1, 0, 0)
        + a1 * p(0, 1, 0)
        + a2 * p(0, 0, 1)
        + b0 * (p(1, 1, 0) - p(1, -1, 0) - p(-1, 1, 0) + p(-1, -1, 0))
        + b1 * (p(0, 1, 1) - p(0, -1, 1) - p(0, 1, -1) + p(0, -1, -1))
        + b2 * (p(1, 0, 1) - p(-1, 0, 1) - p(1, 0, -1) + p(-1, 0, -1))
        + c0 * p(-1, 0, 0)
        + c1 * p(0, -1, 0)
        + c2 * p(0, 0, -1)
        + source
    )
    return (total * a3 - p(0, 0, 0)) * mask


def interior_residual(pressure: Any, coefficients: Sequence[Any]) -> Any:
    """For arrays that can be sliced."""

    def shifted(*offsets: int) -> Any:
        pairs = zip(offsets, pressure.shape, strict=True)
        return pressure[tuple(slice(1 + offset, length - 1 + offset) for offset, length in pairs)]

    return himeno_residual(shifted, [field[INTERIOR] for field in coefficients])


def himeno_answer(size: int) -> list[float]:
    """The sums of the squared residuals and of the new pressure, whose boundary is the old."""
    pressure, coefficients = himeno_inputs(size)
    residual = interior_residual(pressure, coefficients)
    pressure[INTERIOR] += OMEGA * residual
    return totals(residual**2, pressure)


def blackscholes_answer(size: int) -> list[float]:
    return totals(*blackscholes.reference(blackscholes.market(size)))


def julia_answer(size: int) -> list[float]:
    return totals(julia.reference(size))
