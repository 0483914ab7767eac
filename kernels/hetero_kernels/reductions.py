"""Common reductions of arrays."""

from typing import Any

import numpy as np

import hetero as ht
from hetero.language.types import Array, Integer, Number
from hetero_kernels.operands import Operand, Where, flat_buffers, require_real


def argmin(device: Where, x: Operand) -> int:
    """`np.argmin(x)`: where the least element, or else a NaN, first occurs."""
    return _first_extreme(device, x, "min")


def argmax(device: Where, x: Operand) -> int:
    """`np.argmax(x)`: where the greatest element, or else a NaN, first occurs."""
    return _first_extreme(device, x, "max")


def dot(device: Where, x: Operand, y: Operand) -> Any:
    """`np.dot(x, y)` of two vectors, as a NumPy scalar."""
    if (axes := (np.ndim(x), np.ndim(y))) != (1, 1):
        raise ht.InputError(f"dot takes two vectors, and these have {axes} axes. Reshape them.")
    with flat_buffers(device, x, y) as (left, right):
        total = device.reduce(_product, len(left), left, right)
    return total.astype(np.result_type(left.dtype, right.dtype))


def extreme(device: Where, values: ht.Buffer, op: str) -> Any:
    """The "min" or "max" of a 1D buffer."""
    return device.reduce(_element, len(values), values, op=op)


def _first_extreme(device: Where, x: Operand, op: str) -> int:
    with flat_buffers(device, x) as (values,):
        require_real(f"arg{op}", values)
        if not len(values):
            raise ht.InputError(f"An empty array has no arg{op}. Test for that beforehand.")
        wanted = extreme(device, values, op)
        return int(device.reduce(_index_if_equal, len(values), values, wanted, op="min"))


def _element(i: Integer, x: Array) -> Number:
    return x[i]


def _index_if_equal(i: Integer, x: Array, wanted: Number) -> Integer:
    """If there is a NaN, then `wanted` is one."""
    value = x[i]
    return i if (value == wanted) | (value != value) else len(x)


def _product(i: Integer, x: Array, y: Array) -> Number:
    return x[i] * y[i]
