"""Bessel functions of orders 0 and 1: a power series near zero, and an asymptotic form beyond."""

import numpy as np

from hetero.language.kernel import built_in
from hetero.language.mathlib import pairs
from hetero.language.mathlib.exponential import exp, exp_of_pair
from hetero.language.mathlib.floats import (
    INF,
    at_most,
    bits_of,
    flip_sign,
    horner,
    times_power_of_two,
)
from hetero.language.mathlib.logarithm import log
from hetero.language.mathlib.special import coefficients as fitted
from hetero.language.mathlib.trigonometric import sincos
from hetero.language.primitives import fma
from hetero.language.types import Real

built_in(globals(), plain=True)

Coefficients = tuple[float, ...]

_PAST_EXP = 1000.0


def i0(x: Real) -> Real:
    a = abs(x)
    return _i0_near(a) if a < 8 else _times_exp(_i_far(a, fitted.I0_FAR), a)


def i1(x: Real) -> Real:
    a = abs(x)
    size = _i1_near(a) if a < 8 else _times_exp(_i_far(a, fitted.I1_FAR), a)
    return flip_sign(size, bits_of(x))


def i0e(x: Real) -> Real:
    a = abs(x)
    return _i0_near(a) * exp(-a) if a < 8 else _i_far(a, fitted.I0_FAR)


def i1e(x: Real) -> Real:
    a = abs(x)
    return flip_sign(_i1_near(a) * exp(-a) if a < 8 else _i_far(a, fitted.I1_FAR), bits_of(x))


def k0(x: Real) -> Real:
    return _k0_near(x) if x < 1 else _times_exp(_k_far(x, fitted.K0_FAR), -x)


def k1(x: Real) -> Real:
    return _k1_near(x) if x < 1 else _times_exp(_k_far(x, fitted.K1_FAR), -x)


def k0e(x: Real) -> Real:
    return _k0_near(x) * exp(x) if x < 1 else _k_far(x, fitted.K0_FAR)


def k1e(x: Real) -> Real:
    return _k1_near(x) * exp(x) if x < 1 else _k_far(x, fitted.K1_FAR)


def j0(x: Real) -> Real:
    a = abs(x)
    if a < 4:
        return fma(a * a, horner(fma(a, a, -8), fitted.J0_NEAR), 1)
    sine, cosine = sincos(a)
    return _hankel(a, fitted.P0, fitted.Q0, cosine + sine, cosine - sine)


def j1(x: Real) -> Real:
    a = abs(x)
    if a < 4:
        return x * fma(a * a, horner(fma(a, a, -8), fitted.J1_NEAR), 0.5)
    sine, cosine = sincos(a)
    return flip_sign(_hankel(a, fitted.P1, fitted.Q1, sine - cosine, sine + cosine), bits_of(x))


def _hankel(x: Real, p: Coefficients, q: Coefficients, in_phase: Real, lagging: Real) -> Real:
    t = 48 / fma(x, x, 8) - 1
    return fma(horner(t, p), in_phase, horner(t, q) / x * lagging) / np.sqrt(x)


def _i0_near(x: Real) -> Real:
    return fma(x, x * horner(x * x, fitted.I0_NEAR), 1)


def _i1_near(x: Real) -> Real:
    return x * fma(x, x * horner(x * x, fitted.I1_NEAR), 0.5)


def _k0_near(x: Real) -> Real:
    return fma(-log(x), _i0_near(x), horner(x * x, fitted.K0_NEAR))


def _k1_near(x: Real) -> Real:
    rest = fma(log(x), _i1_near(x), x * horner(x * x, fitted.K1_NEAR))
    return np.float64(INF) if x == 0 else 1 / x + rest


def _i_far(x: Real, coefficients: Coefficients) -> Real:
    return horner(16 / x - 1, coefficients) / np.sqrt(x)


def _k_far(x: Real, coefficients: Coefficients) -> Real:
    return horner(4 / (x + 1) - 1, coefficients) / np.sqrt(x)


def _times_exp(factor: Real, x: Real) -> Real:
    """`factor` · eˣ, even where eˣ alone is out of range."""
    k, (high, low) = exp_of_pair((at_most(-at_most(-x, _PAST_EXP), _PAST_EXP), np.float64(0)))
    product = pairs.rounded(pairs.product((high, low), (factor, np.float64(0))))
    return x if x == INF else times_power_of_two(product, k)
