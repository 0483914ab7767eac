"""Logarithms. With x = 2ᵏ m, log x = k log 2 + 2 atanh s, where s = (m − 1) / (m + 1)."""

import numpy as np

from hetero.language.kernel import built_in
from hetero.language.mathlib import pairs
from hetero.language.mathlib.constants import (
    ATANH,
    ATANH_TAIL,
    LN_2,
    LOG,
    LOG2_E,
    LOG10_2,
    LOG10_E,
    TWO_THIRDS,
)
from hetero.language.mathlib.floats import INF, decompose, pick, polynomial
from hetero.language.mathlib.pairs import Pair
from hetero.language.primitives import fma
from hetero.language.types import Real

built_in(globals(), plain=True)


def log(x: Real) -> Real:
    k, m = decompose(x)
    a, b = _bend(m)
    return fma(k, pick(x, LN_2)[0], fma(a, b, m - 1))


def log2(x: Real) -> Real:
    k, m = decompose(x)
    return k + _log_times(m, pick(x, LOG2_E))


def log10(x: Real) -> Real:
    k, m = decompose(x)
    octave, octave_low = pick(x, LOG10_2)
    rest = fma(k, octave_low, _log_times(m, pick(x, LOG10_E)))
    return fma(k, octave, rest) if abs(k) < INF else k


def log1p(x: Real) -> Real:
    result = log_of_pair(pairs.add(1, x))
    return x if x == 0 else result


def log_of_pair(x: Pair, octaves: Real = 0) -> Real:
    """The logarithm of x · 2 ** octaves."""
    k, m = decompose(x[0])
    k += octaves
    a, b = _bend(m)
    high, low = pairs.add_to_multiple(k, pick(k, LN_2), m - 1)
    result = high + fma(a, b, low + x[1] / x[0])
    return result if abs(k) < INF else k


def log_as_pair(x: Real) -> Pair:
    """log x, with 12 more bits than `x` has. If that is not finite, ignore the second part."""
    k, m = decompose(x)
    s, s_low = pairs.quotient((m - 1, type(x)(0)), pairs.add_smaller(1, m))
    z, z_low = pairs.multiply(s, s)
    cube, cube_low = pairs.multiply(z, s)
    lead, lead_low = pick(x, TWO_THIRDS)
    tail = polynomial(z, ATANH_TAIL)
    factor, factor_low = pairs.add_product(lead, z, tail)
    bend, bend_low = pairs.product(
        (cube, fma(z_low, s, cube_low)), (factor, fma(z_low, tail, factor_low + lead_low))
    )
    log_m, log_m_low = pairs.add_smaller(s + s, bend)
    slope = 2 * fma(z, z + 1, 1)  # of 2 atanh s
    high, low = pairs.add_to_multiple(k, pick(x, LN_2), log_m)
    return high, low + fma(s_low, slope, log_m_low + bend_low)


def _bend(m: Real) -> tuple[Real, Real]:
    """Two factors whose product is log m − (m − 1)."""
    f = m - 1
    if isinstance(m, np.float32):
        # Few enough terms that they cost less than a division.
        return f * f, polynomial(f, LOG)
    s = f / (m + 1)
    z = s * s
    return s, fma(z, polynomial(z, ATANH), -f)  # as 2s = f − sf


def _log_times(m: Real, factor: Pair) -> Real:
    a, b = _bend(m)
    return fma(m - 1, factor[0], fma(a * b, factor[0], (m - 1) * factor[1]))
