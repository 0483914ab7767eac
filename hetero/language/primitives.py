"""The operations that kernels need and that neither Python nor NumPy has."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from hetero.language.types import Array, Real


def fma(a: Real, b: Real, c: Real) -> Real:
    """`a * b + c`, rounded once. The result has the type that `a * b + c` has, or float64."""
    kind = _float_type(type(a), type(b), type(c))
    if kind is np.float32:
        return _fma32(float(kind(a)), float(kind(b)), float(kind(c)))
    return kind(_fma64(float(a), float(b), float(c)))


def private(shape: int | tuple[int, ...], dtype: DTypeLike) -> Array:
    """A small array of zeros that belongs to one index. Its shape is a constant."""
    return np.zeros(shape, dtype)


def _float_type(*kinds: type) -> Any:
    if np.float64 in kinds:
        return np.float64
    concrete = [kind for kind in kinds if issubclass(kind, np.generic)]
    return np.result_type(*concrete, 1.0).type if concrete else float


def _fma64(a: float, b: float, c: float) -> float:
    product = a * b
    if 1e-250 < abs(product) < 1e250 and abs(a) < 1e250 > abs(b) and abs(c) < 1e300:
        # Dekker's halves multiply exactly, and fsum rounds their total once.
        a_high, b_high = a * _SPLITTER, b * _SPLITTER
        a_high, b_high = a_high - (a_high - a), b_high - (b_high - b)
        a_low, b_low = a - a_high, b - b_high
        return math.fsum((a_high * b_high, a_high * b_low, a_low * b_high, a_low * b_low, c))
    if not (math.isfinite(a) and math.isfinite(b) and a and b):
        return product + c
    if not math.isfinite(c):
        return c
    (a_top, a_bottom), (b_top, b_bottom), (c_top, c_bottom) = map(float.as_integer_ratio, (a, b, c))
    top = a_top * b_top * c_bottom + c_top * a_bottom * b_bottom
    try:
        return top / (a_bottom * b_bottom * c_bottom)
    except OverflowError:
        return math.inf if top > 0 else -math.inf


def _fma32(a: float, b: float, c: float) -> np.float32:
    product = a * b  # exact: 48 bits
    total = product + c
    if math.isfinite(total):
        # Rounding the float64 sum to odd makes the second rounding, to float32, harmless.
        lost = math.fsum((product, c, -total))
        if lost and not np.float64(total).view(np.int64) & 1:
            total = math.nextafter(total, math.copysign(math.inf, lost))
    with np.errstate(over="ignore"):
        return np.float32(total)


_SPLITTER = 2.0**27 + 1
