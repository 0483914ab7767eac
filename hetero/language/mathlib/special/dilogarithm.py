"""Spence's function, Li₂(1 − x), from its series in log x."""

import math

from hetero.language.kernel import built_in
from hetero.language.mathlib.floats import INF, horner
from hetero.language.mathlib.logarithm import log, log1p
from hetero.language.mathlib.special.coefficients import DILOGARITHM
from hetero.language.primitives import fma
from hetero.language.types import Real

built_in(globals(), plain=True)

_AT_ZERO = math.pi**2 / 6


def spence(x: Real) -> Real:
    u = 0 - log(x)
    if abs(u) <= 2:
        return _series(u)
    # Euler's reflection about ½, after Landen's inversion if x is large.
    v = -log1p(-x if x < 1 else -1 / x)
    near_zero = _AT_ZERO - (fma(abs(u), v, _series(v)) if abs(u) < INF else v)
    return near_zero if 0 <= x < 1 else fma(-0.5 * u, u, -near_zero)


def _series(u: Real) -> Real:
    z = u * u
    return fma(z, fma(u, horner(z, DILOGARITHM), -0.25), u)
