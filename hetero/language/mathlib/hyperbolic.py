"""Hyperbolic functions and their inverses."""

from hetero.language.kernel import built_in
from hetero.language.mathlib import pairs
from hetero.language.mathlib.constants import EXP
from hetero.language.mathlib.exponential import reduce_by_ln2
from hetero.language.mathlib.floats import (
    FORMAT,
    NAN,
    PerFormat,
    at_most,
    copysign,
    horner,
    pick,
    power_of_two,
    times_power_of_two,
)
from hetero.language.mathlib.logarithm import log_of_pair
from hetero.language.mathlib.pairs import Pair
from hetero.language.primitives import fma
from hetero.language.types import Real

built_in(globals(), plain=True)

# Below this, x³ is lost beside x.
_TINY = PerFormat(single=2.0**-12, double=2.0**-27)


def sinh_cosh(x: Real) -> tuple[Real, Real]:
    k, odd, even = _scaled_sinh_cosh(abs(x))
    return (
        copysign(times_power_of_two(pairs.rounded(odd), k), x),
        times_power_of_two(pairs.rounded(even), k),
    )


def sinh(x: Real) -> Real:
    return sinh_cosh(x)[0]


def cosh(x: Real) -> Real:
    return sinh_cosh(x)[1]


def tanh(x: Real) -> Real:
    _, odd, even = _scaled_sinh_cosh(at_most(abs(x), 20))
    return copysign(pairs.rounded(pairs.quotient(odd, pairs.add_smaller(*even))), x)


def arcsinh(x: Real) -> Real:
    a = abs(x)
    return x if a < pick(x, _TINY) else copysign(_log_with_root(a, 1), x)


def arccosh(x: Real) -> Real:
    return _log_with_root(x if x >= 1 else type(x)(NAN), -1)


def arctanh(x: Real) -> Real:
    a = abs(x)
    ratio = pairs.quotient(pairs.add_smaller(1, a), pairs.add_smaller(1, -a))
    return x if a < pick(x, _TINY) else copysign(0.5 * log_of_pair(ratio), x)


def _scaled_sinh_cosh(a: Real) -> tuple[Real, Pair, Pair]:
    """n, and the sinh and cosh of `a` over 2ⁿ, by the addition theorems for k log 2 + r."""
    k, r, r_low = reduce_by_ln2(a)
    z = r * r
    coefficients = pick(a, EXP)
    cosh_rest = z * horner(z, coefficients[0::2])  # cosh r − 1
    sinh_rest = fma(r * z, horner(z, coefficients[1::2]), r_low)  # sinh r − r
    falling = power_of_two(-2 * at_most(k, 40))
    minus, minus_low = pairs.add_smaller(1, -falling)
    plus, plus_low = pairs.add_smaller(1, falling)
    odd, odd_low = pairs.add_product(minus, plus, r)
    even, even_low = pairs.add_product(plus, minus, r)
    return (
        k - 1,
        (odd, fma(minus, cosh_rest, fma(plus, sinh_rest, odd_low + minus_low))),
        (even, fma(plus, cosh_rest, fma(minus, sinh_rest, even_low + plus_low))),
    )


def _log_with_root(a: Real, unit: int) -> Real:
    """log(a + √(a² + unit))."""
    square, square_low = pairs.multiply(a, a)
    radicand, lost = pairs.add(square, unit)
    root, root_low = pairs.square_root(pairs.add_smaller(radicand, lost + square_low))
    high, low = pairs.add(a, root)
    # There the sum is 2a, and the square may overflow.
    large = a > pick(a, FORMAT).integral
    total = (a, type(a)(0)) if large else (high, low + root_low)
    return log_of_pair(total, type(a)(1) if large else type(a)(0))
