"""The error function and its complement, each by one formula, so that lanes never diverge."""

from hetero.language.kernel import built_in
from hetero.language.mathlib import pairs
from hetero.language.mathlib.constants import ERF, ERFC, EXP
from hetero.language.mathlib.exponential import exp_of_pair, reduce_by_ln2
from hetero.language.mathlib.floats import (
    PerFormat,
    at_most,
    copysign,
    horner,
    pick,
    polynomial,
    power_of_two,
    times_power_of_two,
)
from hetero.language.mathlib.pairs import Pair
from hetero.language.primitives import fma
from hetero.language.types import Real

built_in(globals(), plain=True)

_ERF_IS_ONE = PerFormat(single=4.0, double=6.0)
_ERFC_IS_ZERO = PerFormat(single=10.25, double=27.5)
_LARGE_TERMS = 4


def erf(x: Real) -> Real:
    # 1 − exp(log erfc a), whose exponent needs ever fewer digits as it grows.
    a = at_most(abs(x), pick(x, _ERF_IS_ONE))
    exponent, exponent_low = pairs.add_product(-a, -a, polynomial(a, ERF))
    k, r, _ = reduce_by_ln2(exponent)
    scale = power_of_two(k)
    rest = r + fma(r * r, polynomial(r, EXP), exponent_low)  # eʳ − 1
    return copysign(fma(-scale, rest, 1 - scale), x)


def erfc(x: Real) -> Real:
    # exp(−a²) (1 + P(t)) / (1 + 2a), after Shepherd and Laframboise.
    a = at_most(abs(x), pick(x, _ERFC_IS_ZERO))
    t = pairs.quotient(pairs.add(a, -3), pairs.add(a, 3))
    rest, rest_low = _horner_ending_in_pairs(t, pick(x, ERFC))
    top, top_low = pairs.add_smaller(1, rest)
    ratio = pairs.quotient((top, top_low + rest_low), pairs.add(1, a + a))
    k, bell = exp_of_pair(pairs.multiply(-a, a))
    tail = times_power_of_two(pairs.rounded(pairs.product(ratio, bell)), k)
    return 2 - tail if x < 0 else tail


def _horner_ending_in_pairs(t: Pair, coefficients: tuple[float, ...]) -> Pair:
    total = horner(t[0], coefficients[_LARGE_TERMS:]), type(t[0])(0)
    for coefficient in reversed(coefficients[:_LARGE_TERMS]):
        high, low = pairs.product(total, t)
        high, lost = pairs.add(high, coefficient)
        total = high, low + lost
    return total
