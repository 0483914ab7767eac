"""Exponentials. With x = k log 2 + r and |r| ≤ ½ log 2, eˣ = 2ᵏ eʳ."""

from hetero.language.kernel import built_in
from hetero.language.mathlib import pairs
from hetero.language.mathlib.constants import EXP, LN_2, LOG2_E
from hetero.language.mathlib.floats import (
    at_most,
    pick,
    polynomial,
    power_of_two,
    round_product,
    times_power_of_two,
)
from hetero.language.mathlib.pairs import Pair
from hetero.language.primitives import fma
from hetero.language.types import Real

built_in(globals(), plain=True)


def reduce_by_ln2(x: Real) -> tuple[Real, Real, Real]:
    """k, r, and what rounding took from r."""
    ln2_high, ln2_low = pick(x, LN_2)
    k, _ = round_product(x, pick(x, LOG2_E)[0])
    r, r_low = pairs.add_product(fma(k, -ln2_high, x), k, -ln2_low)
    return k, r, r_low


def exp(x: Real) -> Real:
    k, r, _ = reduce_by_ln2(x)
    return times_power_of_two(_exp_near_zero(r), k)


def exp2(x: Real) -> Real:
    k, _ = round_product(x, 1.0)
    return times_power_of_two(_exp_near_zero((x - k) * pick(x, LN_2)[0]), k)


def expm1(x: Real) -> Real:
    # eˣ − 1 = 2ᵏ ((1 − 2⁻ᵏ) + (eʳ − 1)). Past the limits, the smaller term is lost in rounding.
    k, r, r_low = reduce_by_ln2(-at_most(-x, 40))
    high, low = pairs.add_smaller(1 - power_of_two(-at_most(k, 60)), r)
    result = times_power_of_two(high + (low + fma(r * r, polynomial(r, EXP), r_low)), k)
    return x if x == 0 else result


def exp_of_pair(x: Pair) -> tuple[Real, Pair]:
    """k and eʳ, the latter to a fifth of an ulp."""
    k, r, r_low = reduce_by_ln2(x[0])
    high, low = pairs.add_smaller(1, r)
    high, curve_low = pairs.add_product(high, r * r, polynomial(r, EXP))
    return k, (high, fma(high, r_low + x[1], low + curve_low))


def _exp_near_zero(r: Real) -> Real:
    return fma(fma(polynomial(r, EXP), r, 1), r, 1)
