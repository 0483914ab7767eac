"""The normal and logistic distributions and their inverses, and the terms of an entropy."""

import math

import numpy as np

from hetero.language.kernel import built_in
from hetero.language.mathlib import pairs
from hetero.language.mathlib.error_function import erfc
from hetero.language.mathlib.exponential import exp
from hetero.language.mathlib.floats import INF, PerFormat, horner, pick, rarely
from hetero.language.mathlib.logarithm import log, log1p, log_of_pair
from hetero.language.mathlib.special.coefficients import ERFINV, ERFINV_TAIL
from hetero.language.primitives import fma
from hetero.language.types import Real

built_in(globals(), plain=True)

_SQRT_HALF = PerFormat(
    single=(0.7071067690849304, 1.2101617485882343e-08),
    double=(0.7071067811865476, -4.833646656726457e-17),
)
_SQRT_2 = math.sqrt(2)


def ndtr(x: Real) -> Real:
    high, low = pick(x, _SQRT_HALF)
    a, lost = pairs.multiply(-x, high)
    half = 0.5 * erfc(a)
    # In the tail, erfc magnifies what rounding took from its argument by 2a.
    return fma(half, -2 * a * fma(-x, low, lost), half) if 0 < a < 30 else half


def erfinv(y: Real) -> Real:
    return y * _inverse_ratio(fma(-y, y, 1))


def erfcinv(q: Real) -> Real:
    return (1 - q) * _inverse_ratio(q * (2 - q))


_SQRT_2 = math.sqrt(2)


def ndtri(p: Real) -> Real:
    return (2 * p - 1) * _inverse_ratio(4 * p * (1 - p)) * _SQRT_2


def _inverse_ratio(rest: Real) -> Real:
    """erfinv(y) / y, given 1 − y². It is smooth in the logarithm of that (Giles)."""
    w = -log(rest)
    if rarely(w > 6.25):
        root = np.sqrt(w)
        return root * horner(1 / np.sqrt(root) - 0.40625, ERFINV_TAIL) if w < INF else w
    return horner(w - 3.125, ERFINV)


def expit(x: Real) -> Real:
    small = exp(-abs(x))
    return pairs.rounded(
        pairs.quotient((small if x < 0 else type(x)(1), type(x)(0)), pairs.add_smaller(1, small))
    )


def logit(p: Real) -> Real:
    return log_of_pair(pairs.quotient((p, type(p)(0)), pairs.add(1, -p)))


def xlogy(x: Real, y: Real) -> Real:
    product = x * log(y)
    return type(x)(0) if (x == 0) & (y == y) else product


def xlog1py(x: Real, y: Real) -> Real:
    product = x * log1p(y)
    return type(x)(0) if (x == 0) & (y == y) else product
