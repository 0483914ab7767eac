"""The operations that kernels need and that neither Python nor NumPy has."""

import ctypes
import sys
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from hetero.language.kernel import built_in
from hetero.language.types import Array, Bool, Function, Integer, Number, Real

built_in(globals(), plain=True)

# `math.fma` came only with Python 3.13, raises on overflow, and has no float32 form.
_C_LIBRARY = ctypes.PyDLL("ucrtbase" if sys.platform == "win32" else None)
_fma64 = ctypes.PYFUNCTYPE(*[ctypes.c_double] * 4)(("fma", _C_LIBRARY))
_fma32 = ctypes.PYFUNCTYPE(*[ctypes.c_float] * 4)(("fmaf", _C_LIBRARY))
_FLOAT64 = np.float64


def fma(a: Real, b: Real, c: Real) -> Real:
    """`a * b + c`, rounded once. The result has the type that `a * b + c` has, or float64."""
    if type(a) is _FLOAT64 or type(b) is _FLOAT64 or type(c) is _FLOAT64:
        return _FLOAT64(_fma64(a, b, c))
    concrete = [type(x) for x in (a, b, c) if isinstance(x, np.generic)]
    kind: Any = np.result_type(*concrete, 1.0).type if concrete else float
    return kind((_fma32 if kind is np.float32 else _fma64)(a, b, c))


def claim(use: str, complaint: str, *key: Number) -> None:
    """Have a kernel refused if it is sure to claim the same numbers for another use as well.

    The `complaint` has a `{}` for each of the two uses.
    """


def recall(loaded: Real) -> Real:
    """Around a read of a private array, makes it a constant if the compiler saw one stored."""
    return loaded


def bounded(value: Integer, low: int, high: int) -> Integer:
    """A Python int, with the promise that it is from `low` to `high`. That spares checks."""
    return value


def vouch(*arrays: Array) -> None:
    """Say that nothing in this kernel races for these arrays, which are then not checked."""


def private(shape: int | tuple[int, ...], dtype: DTypeLike) -> Array:
    """An array of zeros that belongs to one index, like `np.zeros` in a kernel."""
    return np.zeros(shape, dtype)


def each_element(function: Function, *operands: Any) -> Any:
    """A function of numbers, applied to the elements of those operands that are arrays."""
    return np.vectorize(function)(*operands)[()]


def require(condition: Bool, problem: str) -> None:
    """For kernel code that stands in for NumPy's: raise its `ValueError` unless all is well."""
    if not condition:
        raise ValueError(problem)
