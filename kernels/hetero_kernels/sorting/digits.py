"""Keys as digits, and what one pass of the sort is given."""

from typing import NamedTuple

import numpy as np

from hetero.language.kernel import static
from hetero.language.types import Array, Integer, Number

DIGIT_BITS = 8
RADIX = 1 << DIGIT_BITS


class Sorted(NamedTuple):
    keys: Array
    order: Array
    """Where each key was at first, in 32 bits if those suffice; None if that is not wanted."""


class Pass(NamedTuple):
    length: Array
    """How many keys there are, in its one cell."""
    shift: Integer
    """Where the digit begins. At 0, the order of the source is not read."""

    def digit(self, key: Number) -> Integer:
        bits = rank(key)
        shift = self.shift & (63 if isinstance(bits, np.uint64) else 31)
        return np.uint32(bits >> shift) & (RADIX - 1)


def rank(key: Number) -> Integer:
    """An unsigned number of 32 or 64 bits that is ordered as keys of this type are."""
    unsigned, sign, wide = _layout(type(key))
    if isinstance(key, np.signedinteger):
        return wide(key.view(unsigned) ^ sign)
    if not isinstance(key, np.floating):
        return wide(key)
    magnitude = key.view(unsigned) & ~sign
    ordered = sign - magnitude if key < 0 else sign + magnitude
    return ordered if key == key else ~unsigned(0)


@static
def _layout(kind: type) -> tuple[type, Integer, type]:
    """The unsigned type of a type's size, its top bit, and the type of its ranks."""
    size = np.dtype(kind).itemsize
    unsigned = np.dtype(f"u{size}").type
    return unsigned, unsigned(1 << (8 * size - 1)), np.uint64 if size == 8 else np.uint32
