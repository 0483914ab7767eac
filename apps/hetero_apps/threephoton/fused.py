"""Arithmetic in few operations.

A kernel's `z * w` rounds each product, so that it has the same bits everywhere. These spell out the
fused multiply-adds, which have too, and save a third to a half of the work.
"""

from collections.abc import Sequence

from hetero import fma
from hetero.language.types import Complex, Real


def times(z: Complex, w: Complex) -> Complex:
    """zw"""
    return complex(fma(z.real, w.real, -(z.imag * w.imag)), fma(z.real, w.imag, z.imag * w.real))


def real_dot(xs: Sequence[Real], ys: Sequence[Real]) -> Real:
    """Σxy"""
    total = xs[0] * ys[0]
    for x, y in zip(xs[1:], ys[1:], strict=True):
        total = fma(x, y, total)
    return total


def reciprocals(a: Real, b: Real, c: Real) -> tuple[Real, Real, Real]:
    """1/a, 1/b and 1/c, by one division."""
    of_all = 1.0 / (a * b * c)
    of_ab = of_all * c
    return of_ab * b, of_ab * a, of_all * (a * b)
