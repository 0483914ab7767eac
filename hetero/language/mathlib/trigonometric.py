"""Sine, cosine and tangent: an angle is some quarter turns and a rest r, with |r| ≤ π/4."""

import math

import numpy as np

from hetero.language.kernel import built_in
from hetero.language.mathlib import pairs
from hetero.language.mathlib.constants import (
    COS,
    COSPI,
    HALF_PI,
    SIN,
    SINPI,
    TWO_OVER_PI_DIGITS,
    TWO_OVER_PI_WORDS,
)
from hetero.language.mathlib.floats import (
    FORMAT,
    PerFormat,
    bits_of,
    flip_sign,
    pick,
    polynomial,
    power_of_two,
    rarely,
    round_product,
)
from hetero.language.mathlib.pairs import Pair
from hetero.language.primitives import fma
from hetero.language.types import Integer, Real

built_in(globals(), plain=True)

# Up to here, three floats hold enough of π/2.
_MODERATE_ANGLE = PerFormat(single=2.0**16, double=2.0**40)
_DIGIT_BITS = 52
_DIGIT_WEIGHT = 2.0**-_DIGIT_BITS


def sincospi(x: Real) -> tuple[Real, Real]:
    """(sin πx, cos πx). The reduction is exact, so it is faster and closer than `sin(pi * x)`."""
    form = pick(x, FORMAT)
    a = abs(x)
    if rarely(a >= form.integral / 4):
        a -= 2 * np.floor(0.5 * a)
    k, quadrant = round_product(a, 2.0)
    r = fma(k, -0.5, a)
    z = r * r
    half_turn = quadrant << (form.width - 2)
    # Negating r, and not its sine, makes every zero positive, as IEEE 754 asks.
    r = flip_sign(r, half_turn ^ (quadrant << (form.width - 1)))
    odd = fma(r, math.pi, r * z * polynomial(z, SINPI))
    even = flip_sign(fma(z, polynomial(z, COSPI), 1), half_turn)
    sine, cosine = (even, odd) if quadrant & 1 != 0 else (odd, even)
    return flip_sign(sine, bits_of(x)), cosine


def sincos(x: Real) -> tuple[Real, Real]:
    quadrant, r, _ = _reduce(abs(x))
    z = r * r
    odd = fma(r * z, polynomial(z, SIN), r)
    even = fma(z, polynomial(z, COS), 1)
    sine, cosine = (even, odd) if quadrant & 1 != 0 else (odd, even)
    to_sign = pick(x, FORMAT).width - 2
    return (
        flip_sign(sine, (quadrant << to_sign) ^ bits_of(x)),
        flip_sign(cosine, (quadrant + 1) << to_sign),
    )


def sin(x: Real) -> Real:
    return sincos(x)[0]


def cos(x: Real) -> Real:
    return sincos(x)[1]


def tan(x: Real) -> Real:
    quadrant, r, r_low = _reduce(abs(x))
    z, z_low = pairs.multiply(r, r)
    sine, sine_low = pairs.add_product(r, r * z, polynomial(z, SIN))
    cosine, cosine_low = pairs.add_product(1, z, polynomial(z, COS))
    odd = sine, fma(r_low, cosine, sine_low)
    even = cosine, fma(-r_low, sine, fma(z_low, -0.5, cosine_low))
    top, bottom = (even, odd) if quadrant & 1 != 0 else (odd, even)
    sign = (quadrant << (pick(x, FORMAT).width - 1)) ^ bits_of(x)
    return flip_sign(pairs.rounded(pairs.quotient(top, bottom)), sign)


def degrees(x: Real) -> Real:
    return x * (180 / math.pi)


def radians(x: Real) -> Real:
    return x * (math.pi / 180)


def _reduce(a: Real) -> tuple[Integer, Real, Real]:
    """For a ≥ 0: the quadrant, in the two low bits; r; and what rounding took from r."""
    first, second, third = pick(a, HALF_PI)
    k, quadrant = round_product(a, 2 / math.pi)
    exact = fma(k, -first, a)
    r = fma(k, -third, fma(k, -second, exact))
    step, step_low = pairs.multiply(k, -second)
    middle, lost = pairs.add(exact, step)
    r_low = fma(k, -third, (middle - r) + step_low) + lost
    if rarely(a > pick(a, _MODERATE_ANGLE)):
        if isinstance(a, np.float32):
            quadrant, (r, r_low) = _reduce_huge_single(a)
        else:
            turns, (r, r_low) = _reduce_huge(a)
            quadrant = round_product(turns, 1.0)[1] & 3
    return quadrant, r, r_low


def _reduce_huge_single(a: Real) -> tuple[Integer, Pair]:
    """As below, but in integers, since a device may have no float64."""
    bits = np.uint64(bits_of(a))
    digits = bits & 0x7FFFFF | 0x800000
    # Where the 96 bits of 2/π begin that give quarter turns below 4.
    first = np.maximum(bits >> 23 & 0xFF, 120) - 120
    place, shift = first >> 5, first & 31
    w0, w1, w2, w3 = [np.uint64(TWO_OVER_PI_WORDS[np.int64(place) + k]) for k in range(4)]
    upper = (w0 << 32 | w1) << shift | w2 >> (32 - shift)
    lower = (w2 << 32 | w3) << shift >> 32
    quarters = digits * upper + (digits * lower >> 32)  # with 62 binary places
    rest = (quarters << 2).view(np.int64)
    high, low = pairs.add(
        np.float32(rest >> 40) * 2.0**-24, np.float32(rest >> 16 & 0xFFFFFF) * 2.0**-48
    )
    high, lost = pairs.add(high, np.float32(rest & 0xFFFF) * 2.0**-64)
    half_pi = np.float32(HALF_PI.single[0]), np.float32(HALF_PI.single[1])
    r, r_low = pairs.product((high, low + lost), half_pi)
    # Infinity has no sine.
    return np.uint32((quarters + 2**61) >> 62), pairs.add_smaller(r + (a - a), r_low)


def _reduce_huge(a: Real) -> tuple[Real, Pair]:
    """Payne and Hanek's reduction: `a` times only those digits of 2/π that reach the fraction."""
    last_bit: Integer = np.int64(bits_of(a) >> 52) - 1075
    # Earlier digits add whole turns. Five are enough, as no r is below 2⁻⁶².
    place = max(last_bit - 2, 0) // _DIGIT_BITS
    end = place + 5
    scaled = a * power_of_two(np.float64(-_DIGIT_BITS * place))
    quarters = high = low = np.float64(0)
    while place < end:
        scaled *= _DIGIT_WEIGHT
        for term in pairs.multiply(scaled, TWO_OVER_PI_DIGITS[place]):
            high, lost = pairs.add(high, fma(np.rint(0.25 * term), -4, term))
            whole = np.rint(high)
            quarters += whole
            high, low = pairs.add_smaller(high - whole, low + lost)
        place += 1
    r, r_low = pairs.product((high, low), HALF_PI.double[:2])
    return quarters, pairs.add_smaller(r, r_low)
