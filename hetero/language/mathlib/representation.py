"""Exact functions that take a float apart, or step along the floats."""

import numpy as np

from hetero.language.kernel import built_in
from hetero.language.mathlib.floats import (
    FORMAT,
    INF,
    at_most,
    bits_of,
    copysign,
    decompose,
    flip_sign,
    pick,
    times_power_of_two,
)
from hetero.language.types import Integer, Real

built_in(globals(), plain=True)


def frexp(x: Real) -> tuple[Real, Integer]:
    k, m = decompose(abs(x))
    if m >= 1:
        k, m = k + 1, 0.5 * m
    return (copysign(m, x), np.int32(k)) if abs(k) < INF else (x, np.int32(0))


def ldexp(x: Real, octaves: Real) -> Real:
    k, m = decompose(abs(x))
    return copysign(times_power_of_two(m, k + octaves), x) if abs(k) < INF else x


def modf(x: Real) -> tuple[Real, Real]:
    whole = np.trunc(x)
    return copysign(type(x)(0) if abs(x) == INF else x - whole, x), whole


def remainder(x: Real, y: Real) -> Real:
    """IEEE 754's: `x` less the nearest multiple of `y`, the even one if two are as near."""
    a, b = abs(x), abs(y)
    rest = np.fmod(a, b + b)  # which leaves an even multiple behind
    odd = rest >= b
    rest = rest - b if odd else rest
    return flip_sign(
        rest - b if (rest > b - rest) | (odd & (rest == b - rest)) else rest, bits_of(x)
    )


def nextafter(x: Real, y: Real) -> Real:
    bits = bits_of(x)
    beside = (bits + 1 if (x < y) == (x > 0) else bits - 1).view(type(x))
    if x == 0:
        beside = copysign(type(bits)(1).view(type(x)), y)
    return y if x == y else beside if (x == x) & (y == y) else x + y


def spacing(x: Real) -> Real:
    return nextafter(x, type(x)(-INF) if x < 0 else type(x)(INF)) - x


def ulp(x: Real) -> Real:
    a = abs(x)
    above = nextafter(a, type(x)(INF))
    return a - nextafter(a, type(x)(0)) if above == INF else above - a


def to_half(x: Real) -> Real:
    """The nearest float16, in the type of `x`."""
    real, form = type(x), pick(x, FORMAT)
    a = at_most(abs(x), 2.0**16)
    octave = (bits_of(a) >> form.fraction_bits << form.fraction_bits).view(real)
    # A number whose ulp is that of a float16 of this size.
    shifter = (real(2.0**-14) if octave < 2.0**-14 else octave) * (form.integral / 2**10)
    rounded = (a + shifter) - shifter
    return copysign(real(INF) if rounded == 2.0**16 else rounded, x)
