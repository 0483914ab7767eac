"""Powers and roots."""

import numpy as np

from hetero.language.kernel import built_in
from hetero.language.mathlib import pairs
from hetero.language.mathlib.constants import CBRT
from hetero.language.mathlib.exponential import exp_of_pair
from hetero.language.mathlib.floats import (
    FORMAT,
    INF,
    NAN,
    PerFormat,
    copysign,
    decompose,
    isinf,
    pick,
    polynomial,
    power_of_two,
    rarely,
    round_product,
    times_power_of_two,
)
from hetero.language.mathlib.logarithm import log_as_pair
from hetero.language.primitives import fma
from hetero.language.types import Real

built_in(globals(), plain=True)

_CBRT_2 = 1.2599210498948732
# Scaling by this many octaves brings any square that is out of range well into it.
_RESCUE_OCTAVES = PerFormat(single=88, double=716)


def power(x: Real, y: Real) -> Real:
    # The exponential turns the logarithm's absolute error, times y, into a relative one.
    logarithm, logarithm_low = log_as_pair(abs(x))
    high, low = pairs.multiply(logarithm, y)
    k, mantissa = exp_of_pair((high, fma(logarithm_low, y, low)))
    result = times_power_of_two(pairs.rounded(mantissa), k)
    if rarely(not (x > 0 and result == result)):
        result = _special_power(x, y, result)
    return result


def _special_power(x: Real, y: Real, magnitude: Real) -> Real:
    """C's rules for a base that is not positive, and for infinities and NaNs."""
    if y == 0 or x == 1 or (x == -1 and isinf(y)):
        return type(x)(1)
    if np.floor(y) != y:
        return type(x)(NAN) if -INF < x < 0 else magnitude
    return copysign(magnitude, x) if 2 * np.floor(0.5 * y) != y else magnitude


def cbrt(x: Real) -> Real:
    k, m = decompose(abs(x))
    third, _ = round_product(k, 1 / 3)
    spare = fma(third, -3, k)
    root = polynomial(m - 1, CBRT)
    if spare != 0:
        root, m = (root * _CBRT_2, 2 * m) if spare > 0 else (root * (1 / _CBRT_2), 0.5 * m)
    # One step of Halley's method triples the digits.
    square, square_low = pairs.multiply(root, root)
    excess = fma(square_low, root, fma(square, root, -m))
    root = fma(-root, excess / fma(m, 3, excess + excess), root)
    return copysign(root * power_of_two(third), x) if abs(k) < INF else x


def hypot(x: Real, y: Real) -> Real:
    x, y, octaves = rescale_for_squaring(x, y)
    return np.sqrt(fma(x, x, y * y)) * power_of_two(octaves)


def rescale_for_squaring(x: Real, y: Real) -> tuple[Real, Real, Real]:
    """x / 2ⁿ, y / 2ⁿ and an even n, such that their squares add up without leaving the range."""
    form, real = pick(x, FORMAT), type(x)
    total = fma(x, x, y * y)
    octaves = real(0)
    if rarely(not form.least_normal * form.integral < total < INF):
        rescue = real(pick(x, _RESCUE_OCTAVES))
        octaves = -rescue if total < 1 else rescue
        if isinf(x) or isinf(y):
            x = y = real(INF)  # even beside a NaN
        x, y = x * power_of_two(-octaves), y * power_of_two(-octaves)
    return x, y, octaves
