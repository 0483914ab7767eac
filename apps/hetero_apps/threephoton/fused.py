"""Complex arithmetic in few operations.

A kernel's `z * w` rounds each product, so that it has the same bits everywhere. These spell out the
fused multiply-adds, which have too, and save a third to a half of the work.
"""

from collections.abc import Sequence

from hetero import fma
from hetero.language.types import Complex, Real


def conj(z: Complex) -> Complex:
    """z̄"""
    return z.conjugate()


def times(z: Complex, w: Complex) -> Complex:
    """zw"""
    return complex(fma(z.real, w.real, -(z.imag * w.imag)), fma(z.real, w.imag, z.imag * w.real))


def inverse(z: Complex) -> Complex:
    """1/z, for a z whose square neither overflows nor underflows."""
    return conj(z) * (1.0 / norm2([z]))


def norm2(vector: Sequence[Complex]) -> Real:
    """Σ|z|²"""
    parts = [z.real for z in vector] + [z.imag for z in vector]
    return real_dot(parts, parts)


def real_dot(xs: Sequence[Real], ys: Sequence[Real]) -> Real:
    """Σxy"""
    total = xs[0] * ys[0]
    for x, y in zip(xs[1:], ys[1:], strict=True):
        total = fma(x, y, total)
    return total


def complex_dot(zs: Sequence[Complex], ws: Sequence[Complex]) -> Complex:
    """Σzw"""
    total = times(zs[0], ws[0])
    for z, w in zip(zs[1:], ws[1:], strict=True):
        total = complex(
            fma(z.real, w.real, fma(-z.imag, w.imag, total.real)),
            fma(z.real, w.imag, fma(z.imag, w.real, total.imag)),
        )
    return total


def reciprocals(a: Real, b: Real, c: Real) -> tuple[Real, Real, Real]:
    """1/a, 1/b and 1/c, by one division."""
    of_all = 1.0 / (a * b * c)
    of_ab = of_all * c
    return of_ab * b, of_ab * a, of_all * (a * b)
