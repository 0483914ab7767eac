"""Inverse trigonometric functions: some quarter turns, plus a series in a t with |t| ≤ ½."""

import numpy as np

from hetero.language.kernel import built_in
from hetero.language.mathlib import pairs
from hetero.language.mathlib.constants import ASIN, ATAN, HALF_PI
from hetero.language.mathlib.floats import (
    INF,
    copysign,
    isinf,
    pick,
    polynomial,
    rarely,
    signbit,
)
from hetero.language.primitives import fma
from hetero.language.types import Real

built_in(globals(), plain=True)


def arcsin(x: Real) -> Real:
    a, real = abs(x), type(x)
    t, series = _arcsine_series(a)
    quarters, t = (real(1), -2 * t) if a > 0.5 else (real(0), t)
    return copysign(_angle(quarters, t, series), x)


def arccos(x: Real) -> Real:
    a, real = abs(x), type(x)
    t, series = _arcsine_series(a)
    quarters, t = (1 - copysign(real(1), x), copysign(2 * t, x)) if a > 0.5 else (real(1), -x)
    return _angle(quarters, t, series)


def arctan(x: Real) -> Real:
    quarters, t = _reduce_slope(abs(x), type(x)(1))
    return copysign(_angle(quarters, t, _arctangent_series(t)), x)


def arctan2(y: Real, x: Real) -> Real:
    rise, run = abs(y), abs(x)
    if rarely(not 0 < rise + run < INF):
        rise, run = _finite_slope(rise, run)
    quarters, t = _reduce_slope(rise, run)
    if signbit(x):
        quarters, t = 2 - quarters, -t
    return copysign(_angle(quarters, t, _arctangent_series(t)), y)


def _angle(quarters: Real, t: Real, series: Real) -> Real:
    """quarters · π/2 + t (1 + series)."""
    high, low = pairs.add_to_multiple(quarters, pick(t, HALF_PI), t)
    return high + fma(t, series, low)


def _arcsine_series(a: Real) -> tuple[Real, Real]:
    """t and its series. Above ½, arcsin a = π/2 − 2 arcsin t, with t² = (1 − a) / 2."""
    z = fma(a, -0.5, 0.5) if a > 0.5 else a * a
    return np.sqrt(z) if a > 0.5 else a, z * polynomial(z, ASIN)


def _arctangent_series(t: Real) -> Real:
    z = t * t
    return z * polynomial(z, ATAN)


def _reduce_slope(rise: Real, run: Real) -> tuple[Real, Real]:
    """Turns the vector back by 0, 45 or 90 degrees: the quarter turns, and the slope then."""
    real = type(rise)
    # Within a factor of two, the difference is exact.
    quarters, top, bottom = real(0.5), rise - run, rise + run
    if rise > 2 * run:
        quarters, top, bottom = real(1), -run, rise
    if run > 2 * rise:
        quarters, top, bottom = real(0), rise, run
    return quarters, top / bottom


def _finite_slope(rise: Real, run: Real) -> tuple[Real, Real]:
    """A vector of the same direction, for one whose parts add up to 0 or overflow."""
    real = type(rise)
    if isinf(rise) and isinf(run):
        return real(1), real(1)
    return 0.5 * rise, real(1) if rise + run == 0 else 0.5 * run
