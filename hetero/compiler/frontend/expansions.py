"""Operators that devices lack, written in the kernel language with NumPy's rounding."""

import numpy as np

from hetero.language.kernel import built_in
from hetero.language.types import Integer, Real

built_in(globals())


def float_remainder(a: Real, b: Real) -> Real:
    remainder = np.fmod(a, b)
    if remainder == 0:
        return np.copysign(remainder, b)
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
        whole = np.copysign(quotient, a / b)
    return a / b if b == 0 else whole


def integer_power(base: Integer, exponent: Integer) -> Integer:
    result = type(base)(1)
    while exponent > 0:
        if exponent & 1:
            result *= base
        base *= base
        exponent >>= 1
    return result


def range_length(start: Integer, stop: Integer, step: Integer) -> Integer:
    return max(0, (stop - start + step + (-1 if step > 0 else 1)) // step)
