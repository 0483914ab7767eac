"""Indivisible updates of one cell of a 32-bit or 64-bit array. Each returns the old value."""

from hetero.language.kernel import built_in
from hetero.language.types import Array, Index, Number

built_in(globals())

__all__ = ["add", "compare_and_swap", "exchange", "max", "min"]


def add(array: Array, index: Index, value: Number) -> Number:
    """Add `value`, converted to the array's type, to a cell."""
    old = array[index]
    array[index] = old + array.dtype.type(value)
    return old


def min(array: Array, index: Index, value: Number) -> Number:
    """Lower a cell to `value` if that is less."""
    old, value = array[index], array.dtype.type(value)
    array[index] = value if value < old else old
    return old


def max(array: Array, index: Index, value: Number) -> Number:
    """Raise a cell to `value` if that is greater."""
    old, value = array[index], array.dtype.type(value)
    array[index] = value if value > old else old
    return old


def exchange(array: Array, index: Index, value: Number) -> Number:
    """Store `value`."""
    old = array[index]
    array[index] = value
    return old


def compare_and_swap(array: Array, index: Index, expected: Number, value: Number) -> Number:
    """Store `value` if the cell has the bits of `expected`."""
    old = array[index]
    if old.tobytes() == array.dtype.type(expected).tobytes():
        array[index] = value
    return old
