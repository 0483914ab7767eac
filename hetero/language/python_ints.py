"""Python's own ints, of which a kernel holds 64 bits."""

import operator
from typing import Any

import numpy as np

from hetero.language.kernel import memoized
from hetero.language.promotion import Kind, LargeInt, concrete

RING = frozenset({"+", "-", "*", "**", "<<", "&", "|", "^"})
"""The operators whose low bits follow from the low bits of their operands."""

OPERATORS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
}
_LONGEST = 4096


@memoized
def limits(kind: Kind) -> tuple[int, int]:
    """The least and the greatest value of an integer kind."""
    info = np.iinfo(concrete(kind))
    return int(info.min), int(info.max)


def low_bits(kind: Kind, number: int) -> Any:
    """The value of a kind that has the low bits of `number`."""
    low, high = limits(kind)
    return kind((number - low) % (high - low + 1) + low)


def kind_of_int(number: int) -> Kind:
    """The kind of a Python int or bool. One that fits neither counts as an overflowed `int`."""
    return LargeInt if 2**63 <= number < 2**64 else type(number)


def exactly(symbol: str, a: int, b: int) -> int | None:
    """Python's `a SYMBOL b`; None if that raises, is no int, or has thousands of digits."""
    if (symbol in ("//", "%") and b == 0) or (symbol in ("<<", ">>", "**") and b < 0):
        return None
    if symbol == "**":
        length = (abs(a).bit_length() - 1) * b
    else:
        length = max(a.bit_length(), b.bit_length()) + (b if symbol == "<<" and a else 0)
    return OPERATORS[symbol](a, b) if length <= _LONGEST else None
