"""The two floating-point formats, and operations on their bits."""

import math
from typing import Any, NamedTuple

import numpy as np

from hetero.language.kernel import built_in
from hetero.language.primitives import fma
from hetero.language.types import Bool, Integer, Real

built_in(globals(), plain=True)

INF, NAN = math.inf, math.nan


class PerFormat(NamedTuple):
    """A constant that has one value for float32 and another for float64."""

    single: Any
    double: Any


class Format(NamedTuple):
    unsigned: Any
    """The integer type of the same width."""
    width: int
    sign_bit: int
    fraction_bits: int
    bias: int
    least_normal: float
    integral: float
    """From here up, every number is an integer."""


FORMAT = PerFormat(
    single=Format(np.uint32, 32, 1 << 31, 23, 127, 2.0**-126, 2.0**23),
    double=Format(np.uint64, 64, 1 << 63, 52, 1023, 2.0**-1022, 2.0**52),
)


def pick(x: Real, constant: PerFormat) -> Any:
    """The value of `constant` that suits the type of `x`."""
    return constant.single if isinstance(x, np.float32) else constant.double


def rarely(condition: Bool) -> Bool:
    """Marks the condition of a branch that is cheaper to jump over than to turn into selects."""
    return condition


def bits_of(x: Real) -> Integer:
    return x.view(pick(x, FORMAT).unsigned)


def flip_sign(x: Real, bits: Integer) -> Real:
    """`x`, negated if the top bit of `bits` is set."""
    return (bits_of(x) ^ (bits & pick(x, FORMAT).sign_bit)).view(type(x))


def copysign(x: Real, y: Real) -> Real:
    return flip_sign(abs(x), bits_of(y))


def signbit(x: Real) -> Bool:
    return bits_of(x) >> (pick(x, FORMAT).width - 1) != 0


def definite_copysign(x: Real, y: Real) -> Real:
    """A NaN counts as positive, since processors disagree on the sign of one that they make."""
    return copysign(x, y if y == y else type(y)(0))


def definite_signbit(x: Real) -> Bool:
    return signbit(x) & (x == x)


def isnan(x: Real) -> Bool:
    return x != x


def isinf(x: Real) -> Bool:
    return abs(x) == INF


def isfinite(x: Real) -> Bool:
    return abs(x) < INF


def at_most(x: Real, limit: float) -> Real:
    """The lesser of the two; a NaN stays."""
    return type(x)(limit) if x > limit else x


def horner(x: Real, coefficients: tuple[float, ...]) -> Real:
    total = type(x)(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = fma(total, x, coefficient)
    return total


def polynomial(x: Real, coefficients: PerFormat) -> Real:
    return horner(x, pick(x, coefficients))


def round_product(x: Real, factor: float) -> tuple[Real, Integer]:
    """The integer nearest to `x * factor`: as a float, and in the low bits of an integer.

    Adding a number whose ulp is 1 does both, and AVX2 has no conversion to int64. A product above
    half of `Format.integral` gives a float that is merely close.
    """
    shifter = 1.5 * pick(x, FORMAT).integral
    shifted = fma(x, factor, shifter)
    return shifted - shifter, bits_of(shifted)


def power_of_two(k: Real) -> Real:
    """2ᵏ, for a whole `k` that gives a normal number."""
    form = pick(k, FORMAT)
    return (bits_of(k + (form.integral + form.bias)) << form.fraction_bits).view(type(k))


def times_power_of_two(x: Real, k: Real) -> Real:
    """`x` · 2ᵏ for any whole `k`. Far out of range it is 0 or infinity, whatever `x` holds."""
    limit = pick(x, FORMAT).bias - 1
    result = x * power_of_two(k)
    if rarely(abs(k) > limit):
        half = np.floor(0.5 * k)
        result = x * power_of_two(half) * power_of_two(k - half)
        if abs(k) > 1.5 * limit:
            result = type(x)(INF) if k > 0 else type(x)(0)
    return result


_SQRT_HALF_BITS = PerFormat(single=0x3F3504F3, double=0x3FE6A09E667F3BCD)


def decompose(x: Real) -> tuple[Real, Real]:
    """The k and m of x = 2ᵏ m, with m between √½ and √2.

    Where there is no such pair, m is still in that range, and k is log x: −∞, +∞ or NaN.
    """
    form, real = pick(x, FORMAT), type(x)
    one = 1 << form.fraction_bits
    offset = real(form.integral + form.bias)
    # One unsigned comparison finds all that is not a positive normal number.
    if rarely(bits_of(x) - one >= 2 * form.bias * one):
        if 0 < x < INF:
            offset += form.fraction_bits
        else:
            offset = real(INF) if x == 0 else -x if x > 0 else real(NAN)
        x *= form.integral
    start = pick(x, _SQRT_HALF_BITS)
    bits = bits_of(x) + (form.bias * one - start)
    exponent = (bits >> form.fraction_bits) | bits_of(real(form.integral))
    return exponent.view(real) - offset, ((bits & (one - 1)) + start).view(real)
