"""The 19-point stencil, in float32. Its sums keep the original's order, since rounding shows."""

from typing import NamedTuple

import numpy as np

import hetero as ht
from hetero.language.types import Array, Index, Integer, Real

OMEGA = 0.8


class Coefficients(NamedTuple):
    """Twelve fields, all read at every point."""

    a: tuple[Array, ...]
    """Of the next point along each axis, and then the inverse of the diagonal."""
    b: tuple[Array, ...]
    """Of the mixed derivatives in ij, jk and ik."""
    c: tuple[Array, ...]
    """Of the previous point along each axis."""
    mask: Array
    source: Array


@ht.kernel
def relax(index: Index, coefficients: Coefficients, old: Array, new: Array) -> Real:
    """One point of an iteration. It returns the square of the residual."""
    i, j, k = index
    a, b, c = [[field[index] for field in fields] for fields in coefficients[:3]]

    def p(di: int, dj: int, dk: int) -> Real:
        return old[i + di, j + dj, k + dk]

    total = (
        a[0] * p(1, 0, 0)
        + a[1] * p(0, 1, 0)
        + a[2] * p(0, 0, 1)
        + b[0] * (p(1, 1, 0) - p(1, -1, 0) - p(-1, 1, 0) + p(-1, -1, 0))
        + b[1] * (p(0, 1, 1) - p(0, -1, 1) - p(0, 1, -1) + p(0, -1, -1))
        + b[2] * (p(1, 0, 1) - p(-1, 0, 1) - p(1, 0, -1) + p(-1, 0, -1))
        + c[0] * p(-1, 0, 0)
        + c[1] * p(0, -1, 0)
        + c[2] * p(0, 0, -1)
        + coefficients.source[index]
    )
    residual = (total * a[3] - old[index]) * coefficients.mask[index]
    new[index] = old[index] + OMEGA * residual
    return np.float64(residual) ** 2


@ht.kernel
def fill(index: Index, field: Array, value: Real) -> None:
    field[index] = value


@ht.kernel
def parabola(index: Index, pressure: Array, first_plane: Integer, last: Integer) -> None:
    """The initial pressure, which goes from 0 in plane 0 to 1 in plane `last`."""
    pressure[index] = np.float32((first_plane + index[0]) ** 2) / np.float32(last**2)
