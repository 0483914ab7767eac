"""The gamma function, its logarithm and that one's slope. Negative arguments are reflected."""

import math

import numpy as np

from hetero.language.kernel import built_in
from hetero.language.mathlib import pairs
from hetero.language.mathlib.exponential import exp_of_pair
from hetero.language.mathlib.floats import (
    INF,
    NAN,
    at_most,
    horner,
    rarely,
    times_power_of_two,
)
from hetero.language.mathlib.logarithm import log, log1p, log_as_pair
from hetero.language.mathlib.pairs import Pair
from hetero.language.mathlib.special.coefficients import (
    DIGAMMA,
    DIGAMMA_ROOT,
    LOG_GAMMA,
    STIRLING,
    STIRLING_OFFSET,
)
from hetero.language.mathlib.trigonometric import sincospi
from hetero.language.primitives import fma
from hetero.language.types import Real

built_in(globals(), plain=True)

_TINY = 2.0**-60
"""Below this, Γ(x) is 1 / x."""
_BEYOND_RANGE = 200.0
_PI = math.pi, 1.2246467991473532e-16


def gamma(x: Real) -> Real:
    a = at_most(abs(x), _BEYOND_RANGE)
    logarithm, divisor = _stirling(a)
    k, mantissa = exp_of_pair(logarithm)
    value = pairs.quotient(mantissa, divisor)
    if rarely(x < 0):
        sine = sincospi(x)[0]
        value, k = pairs.quotient(_PI, pairs.product(pairs.multiply(a, sine), value)), -k
        if not abs(sine) > 0:
            value = np.float64(NAN), np.float64(NAN)
    result = times_power_of_two(pairs.rounded(value), k)
    return 1 / x if rarely(a < _TINY) else result


def gammaln(x: Real) -> Real:
    a = abs(x)
    if 0.8 < a < 2.25:  # around the two zeros
        result = (a - 1) * (a - 2) * horner(a - 1.5, LOG_GAMMA) + 0.0
    else:
        (high, low), divisor = _stirling(a)
        less, less_low = log_as_pair(divisor[0])
        result, lost = pairs.add(high, -less)
        result += lost + (low - less_low - divisor[1] / divisor[0])
        result = np.float64(INF) if (result != result) & (a == a) else result
    if rarely((x < 0) | (a < _TINY)):
        result = -log(a) if a < _TINY else -log(abs(a * sincospi(a)[0]) / math.pi) - result
        result = np.float64(INF) if np.floor(x) == x else result
    return result


def _stirling(x: Real) -> tuple[Pair, Pair]:
    """log Γ(y) and Γ(y) / Γ(x), where y is x or x + 8, whichever suits Stirling's series."""
    zero = np.float64(0)
    y, divisor = (x, zero), (zero + 1, zero)
    if x < 8:
        y = pairs.add(x, 8)
        # The eight factors pair up: x (x + 7) = u, (x + 1) (x + 6) = u + 6, and so on.
        divisor = u = pairs.product((x, zero), pairs.add(x, 7))
        for step in (6, 10, 12):
            divisor = pairs.product(divisor, _plus(u, (step, 0)))
    high, low = log_as_pair(y[0])
    log_less_one = _plus((high, low + y[1] / y[0]), (-1, 0))
    main = _plus(pairs.product(_plus(y, (-0.5, 0)), log_less_one), STIRLING_OFFSET)
    inverse = 1 / y[0]
    return _plus(main, (inverse * horner(inverse * inverse, STIRLING), 0)), divisor


def _plus(a: Pair, b: Pair) -> Pair:
    high, low = pairs.add(a[0], b[0])
    return pairs.add_smaller(high, low + (a[1] + b[1]))


def digamma(x: Real) -> Real:
    # ψ(y) for y ≥ 1 is written as a multiple of y less the root, and so keeps its digits there.
    root, root_low = DIGAMMA_ROOT
    a = abs(x)
    y, past = (a + 1, a - (root - 1)) if x < 1 else (a, a - root)
    past -= root_low
    result = fma(past / y, horner(4 / (y + 1) - 1, DIGAMMA), log1p(past / root))
    if x < 1:
        result -= 1 / x if x >= 0 else _pi_cotangent(x)
    return x if x == INF else result


def _pi_cotangent(x: Real) -> Real:
    if abs(x) < _TINY:
        return 1 / x
    sine, cosine = sincospi(x)
    return math.pi * cosine / sine if sine != 0 else np.float64(NAN)
