"""Operators that devices lack, written in the kernel language with NumPy's rounding."""

import numpy as np

from hetero.language.kernel import built_in
from hetero.language.mathlib.floats import FORMAT, INF, NAN, copysign, pick, rarely
from hetero.language.primitives import fma
from hetero.language.types import Integer, Real

built_in(globals())


def truncated_remainder(a: Real, b: Real) -> Real:
    """C's `fmod`, which some devices' libraries get wrong. Every step is exact."""
    rest, unit, reach = abs(a), abs(b), pick(a, FORMAT).integral / 4
    if rarely(not (rest < unit * reach and unit < INF)):
        if not (rest < INF and unit > 0):
            rest = type(a)(NAN)
        elif unit < INF:
            rest = _long_division(rest, unit, reach)
    else:
        rest = _reduced(rest, unit)
    return copysign(rest, a)


def _long_division(rest: Real, unit: Real, reach: float) -> Real:
    multiple = unit
    while multiple * reach <= rest:
        multiple *= reach
    while multiple > unit:
        rest, multiple = _reduced(rest, multiple), multiple * (1 / reach)
    return _reduced(rest, unit)


def _reduced(rest: Real, unit: Real) -> Real:
    """The remainder, for a quotient that is small enough to be rounded by less than 1."""
    rest = fma(-np.floor(rest / unit), unit, rest)
    return rest + unit if rest < 0 else rest


def float_remainder(a: Real, b: Real) -> Real:
    remainder = np.fmod(a, b)
    if remainder == 0:
        return copysign(remainder, b)
    return remainder + b if (b < 0) != (remainder < 0) else remainder


def float_quotient(a: Real, b: Real) -> Real:
    remainder = np.fmod(a, b)
    quotient = (a - remainder) / b
    if (remainder != 0) & ((b < 0) != (remainder < 0)):
        quotient -= 1
    whole = np.floor(quotient)
    if quotient - whole > 0.5:
        whole += 1
    if quotient == 0:
        whole = copysign(quotient, a / b)
    return a / b if b == 0 else whole


def integer_power(base: Integer, exponent: Integer) -> Integer:
    result = type(base)(1)
    while exponent > 0:
        if exponent & 1:
            result *= base
        exponent >>= 1
        if exponent > 0:
            base *= base
    return result


def range_length(start: Integer, stop: Integer, step: Integer) -> Integer:
    return max(0, (stop - start + step + (-1 if step > 0 else 1)) // step)
