"""Rounding to decimal places, and the exact sum, written in the kernel language."""

import math
from typing import Any

import numpy as np

from hetero.language.derivatives.duals import plain, with_tangents
from hetero.language.integers import require_integer
from hetero.language.kernel import built_in
from hetero.language.mathlib import pairs, representation
from hetero.language.primitives import fma, private
from hetero.language.promotion import concrete
from hetero.language.types import Integer, Number, Real

built_in(globals())

_LIMB = 32
_LIMBS = 68
"""Enough for the 2,098 binary places of float64, and for carries."""


def rounded(number: Real, ndigits: Integer = None) -> Real:
    """Python's `round`."""
    if ndigits is None:
        return int(np.rint(number)) if isinstance(number, (float, np.floating)) else int(number)
    if isinstance(number, np.generic):
        return rounded_as_numpy(number, ndigits)
    require_integer("round", type(ndigits))
    if isinstance(number, float):
        return float(_rounded_exactly(np.float64(number), int(ndigits)))
    return _rounded_integer(int(number), int(ndigits))


def rounded_as_numpy(a: Number, decimals: Integer = 0) -> Number:
    """`np.round`, which scales, rounds and scales back in the number's own type."""
    require_integer("round", type(decimals))
    a = concrete(type(a))(a)
    if isinstance(a, np.complexfloating):
        real, imag = rounded_as_numpy(a.real, decimals), rounded_as_numpy(a.imag, decimals)
        return type(a)(complex(real, imag))
    if isinstance(a, np.integer):
        return a if decimals >= 0 else type(a)(np.int64(rounded_as_numpy(np.float64(a), decimals)))
    if isinstance(a, np.bool):
        return np.rint(a)
    scale = type(a)(_power_of_ten(abs(int(decimals))))
    return np.rint(a * scale) / scale if decimals >= 0 else np.rint(a / scale) * scale


def _power_of_ten(n: int) -> Real:
    """Exact up to 10²², the last that a float64 holds."""
    result = np.float64(1)
    for bit in range(9):
        if (min(n, 511) >> bit) & 1:
            result *= (1e1, 1e2, 1e4, 1e8, 1e16, 1e32, 1e64, 1e128, 1e256)[bit]
    return result


def _rounded_exactly(x: Real, digits: int) -> Real:
    """A tie that only the scaling made is broken by what the scaling lost."""
    scale = _power_of_ten(abs(digits))
    if digits >= 0:
        scaled, lost = pairs.multiply(x, scale)
    else:
        scaled = x / scale
        lost = fma(-scaled, scale, x)
    whole = np.rint(scaled)
    if (abs(scaled - whole) == 0.5) & (lost != 0):
        whole = np.copysign(scaled + np.copysign(0.5, lost), x)
    result = whole if whole == 0 else whole / scale if digits >= 0 else whole * scale
    return result if abs(scaled) < 2.0**53 else x


def _rounded_integer(n: int, digits: int) -> int:
    unit: int = 10 ** min(max(-digits, 0), 18)
    count, rest = divmod(n, unit)
    up = (rest > unit - rest) | ((rest == unit - rest) & (count % 2 == 1))
    assert digits != -19 or abs(n) <= 5 * 10**18, "the result does not fit in int64"
    return (count + int(up)) * unit if digits >= -18 else 0


def exact_sum(values: Any) -> float:
    """`math.fsum`: the terms are added as one long integer, which is then rounded."""
    limbs, unbounded = private(_LIMBS, np.int64), np.float64(0)
    rough = np.float64(0)  # only its derivatives are used
    for value in values:
        x, rough = np.float64(plain(value)), rough + np.float64(value)
        if abs(x) < math.inf:
            bits = abs(x).view(np.int64)
            place = np.maximum((bits >> 52) - 1, 0)
            digits, sign = bits - (place << 52), -1 if x < 0 else 1
            limb, shift = divmod(place, _LIMB)
            limbs[limb] += sign * ((digits << shift) % 2**_LIMB)
            limbs[limb + 1] += sign * ((digits >> (_LIMB - shift)) % 2**_LIMB)
            limbs[limb + 2] += sign * (digits >> (_LIMB - shift) >> _LIMB)
        else:
            unbounded += x
    sign = -1 if _carried(limbs, 1) < 0 else 1
    limbs[_LIMBS - 1] -= 2**_LIMB if sign < 0 else 0
    _carried(limbs, sign)
    top, sticky = 2, 0.0
    for k in range(3, _LIMBS):
        top = k if limbs[k] != 0 else top
    for k in range(top - 2):
        sticky = 0.5 if limbs[k] != 0 else sticky
    high, low = pairs.add(limbs[top] * 2.0 ** (2 * _LIMB), limbs[top - 1] * 2.0**_LIMB)
    size = high + (low + (limbs[top - 2] + sticky))
    total = sign * representation.ldexp(size, np.float64(_LIMB * (top - 2) - 1074))
    return float(with_tangents(total if unbounded == 0 else unbounded, rough))


def _carried(limbs: Any, sign: int) -> Integer:
    """Multiply by the sign and bring each limb into range. Returns the last carry."""
    carry = np.int64(0)
    for k in range(_LIMBS):
        carry, limbs[k] = divmod(sign * limbs[k] + carry, 2**_LIMB)
    return carry
