"""Python's ints as a kernel has them: exact within 64 bits, or else a fault."""

from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from functools import lru_cache, partial
from typing import Any

import numpy as np

from hetero.compiler import faults
from hetero.compiler.builder import Builder
from hetero.compiler.exactness.marks import Mask
from hetero.language.kernel import built_in
from hetero.language.promotion import KINDS, WEAK, Kind, LargeInt, operation
from hetero.language.python_ints import OPERATORS, RING, exactly, kind_of_int, limits, low_bits

built_in(globals(), plain=True)

Special = Mapping[str, Any]
"""What `hetero.compiler.notes` says about one operator."""

SCALARS: ContextVar[tuple[Any, ...]] = ContextVar("scalars")
"""Those of the launch that this thread runs."""

_PLAIN: Special = {}


def kind_of(value: Any) -> Kind:
    return kind_of_int(value) if type(value) is int else KINDS[type(value)]


def operator_for(symbol: str, left: Kind, right: Kind) -> Callable[[Any, Any], Any]:
    """The operator for two classes of Python int, where no note applies."""
    native, general = OPERATORS[symbol], partial(binary, _PLAIN, symbol)
    if LargeInt in (left, right) or symbol in ("<<", "**"):
        return general
    least_right = 1 if symbol in ("//", "%", ">>") else -(2**63)

    def apply(a: int, b: int) -> Any:
        if -(2**63) <= a < 2**63 and least_right <= b < 2**63:
            result = native(a, b)
            if -(2**63) <= result < 2**63:
                return result
        return general(a, b)

    return apply


def binary(special: Special, symbol: str, left: Any, right: Any) -> Any:
    """`left SYMBOL right`, for Python ints, or for NumPy's where they are checked."""
    if "constant" in special and (result := exactly(symbol, left, right)) is not None:
        return result
    if symbol == "%" and type(right) is int and right == 2**64:
        symbol, right = "&", right - 1
    kind = operation(symbol, kind_of(left), kind_of(right))
    if kind is bool:
        return OPERATORS[symbol](left, right)
    if kind not in WEAK:
        for side in (left, right):
            if isinstance(side, int) and low_bits(kind, side) != side:
                raise faults.Fault(faults.overflow_site(kind, kind_of(side)), value=side)
    a, b = int(left), int(right)
    if not (symbol == "&" and kind is LargeInt):
        a = _held(special, kind, a)
        b = b if symbol in ("<<", ">>", "**") else _held(special, kind, b)
    _require_defined(symbol, b)
    if (result := exactly(symbol, a, b)) is None:
        result = 2**64 + (pow(a, b, 2**64) if symbol == "**" else 0)
    result = _held(special if symbol in RING else _PLAIN, kind, result)
    return result if "signed" in special else kind(result)


def unary(special: Special, symbol: str, value: Any) -> Any:
    kind = int if type(value) is bool else kind_of(value)
    result = {"+": int(value), "-": -int(value), "~": ~int(value)}[symbol]
    return result if "constant" in special else kind(_held(special, kind, result))


def absolute(value: int) -> Any:
    return value if kind_of(value) is LargeInt else _held(_PLAIN, int, abs(value))


def wrapping_int(special: Special, value: Any) -> int:
    """`int` of a uint64, where only its low bits may be needed."""
    if int(value) >= 2**63 and not _may_wrap(special):
        raise faults.Fault(faults.overflow_site(int, kind_of(value)))
    return int(low_bits(np.int64, int(value)))


def _require_defined(symbol: str, b: int) -> None:
    if b == 0 and symbol in ("//", "%"):
        raise faults.Fault(faults.DIVISION_SITE)
    if b < 0 and symbol in ("<<", ">>", "**"):
        raise faults.Fault(faults.POWER_SITE if symbol == "**" else faults.SHIFT_SITE)


def _held(special: Special, kind: Kind, number: int) -> int:
    low, high = limits(kind)
    if low <= number <= high:
        return number
    if not _may_wrap(special):
        raise faults.Fault(faults.inexact_site(kind))
    return int(low_bits(kind, number))


def _may_wrap(special: Special) -> bool:
    masks = special.get("wraps")
    return masks == () or (masks is not None and not _pass_high_bits(masks, SCALARS.get()))


@lru_cache(maxsize=64)
def _pass_high_bits(masks: Sequence[Mask], scalars: tuple[Any, ...]) -> bool:
    return any(mask.passes_high_bits(Builder(), scalars).detail for mask in masks)
