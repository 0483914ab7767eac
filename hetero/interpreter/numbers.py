"""Arithmetic on NumPy's scalars, with the kernel language's rules for Python's own."""

import math
import operator
from collections.abc import Callable
from functools import partial, partialmethod
from typing import Any

import numpy as np

from hetero.compiler.faults import Fault, overflow_site
from hetero.language.kernel import built_in, memoized
from hetero.language.promotion import (
    BOOLEAN,
    COMPLEX,
    CONCRETE,
    INTEGER,
    KINDS,
    REAL,
    WEAK,
    Kind,
    component,
    concrete,
    operation,
    rank,
)
from hetero.language.trees import SEQUENCES

built_in(globals(), plain=True)

Operator = Callable[[Any, Any], Any]

NATIVE: dict[str, Operator] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
    "@": operator.matmul,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}

_FLOATS = frozenset({float, np.float32, np.float64})
_INTEGERS = frozenset(kind for kind in CONCRETE if rank(kind) == INTEGER)
UNCHANGED: dict[str, frozenset[Kind]] = {
    **dict.fromkeys("+-*", _FLOATS | _INTEGERS),
    **dict.fromkeys(["&", "|", "^", "<<", ">>"], _INTEGERS),
    "/": _FLOATS - {float},
}
"""The classes for which Python's own operator, given two of one class, has the right meaning."""


def wrapped(number: int) -> int:
    """An int as an int64 holds it."""
    return (number + 2**63) % 2**64 - 2**63


def cast(kind: Kind, value: Any = 0) -> Any:
    """`kind(value)`, saturating floats, wrapping NumPy's integers and checking Python's."""
    source = type(value)
    return value if source is kind is not int else _converter(kind, source)(value)


@memoized
def _converter(kind: Kind, source: Kind) -> Any:
    if rank(kind) != INTEGER:
        through_float = source is int and rank(kind) != BOOLEAN
        return (lambda value: kind(float(value))) if through_float else kind
    limits = np.iinfo(concrete(kind))
    low, high = int(limits.min), int(limits.max)

    def saturated(value: Any) -> Any:
        return kind(0 if math.isnan(value) else int(min(max(float(value), low), high)))

    def checked(value: int) -> Any:
        if value >= 2**63:  # a uint64, which wraps as NumPy's integers do
            return kind((value - low) % (high - low + 1) + low)
        if not low <= value <= high:
            raise Fault(overflow_site(kind), value=value)
        return kind(value)

    if issubclass(source, float | np.floating):
        return saturated
    if kind is int:
        return lambda value: wrapped(int(value))
    return checked if source is int else kind


def arithmetic(symbol: str, left: Kind, right: Kind) -> Operator:
    """The operator for two classes of number, but for powers and complex divisors."""
    native, kind = NATIVE[symbol], operation(symbol, KINDS[left], KINDS[right])
    if rank(kind) == COMPLEX:
        return partial(_complex, symbol, kind)
    exact = kind not in WEAK or (kind is float and symbol in ("+", "-", "*"))
    if exact and {left, right} <= {kind, float}:
        return native
    if exact and rank(kind) == REAL and {left, right} == {kind, int} and kind is not np.float32:
        return native
    machine = concrete(kind)

    def apply(a: Any, b: Any) -> Any:
        if rank(kind) < REAL or symbol == "/":
            for side in (a, b):
                if type(side) is int and side >= 2**63:
                    a, b = (np.uint64(x) if x is side else x for x in (a, b))
                    return arithmetic(symbol, type(a), type(b))(a, b)
        result = native(cast(machine, a), cast(machine, b))
        return result if kind is machine else kind(result)

    return apply


def _complex(symbol: str, kind: Kind, z: Any, w: Any) -> Any:
    part, native = concrete(component(kind)), NATIVE[symbol]
    a, c = cast(part, z.real), cast(part, w.real)
    b = part(z.imag) if rank(type(z)) == COMPLEX else None
    d = part(w.imag) if rank(type(w)) == COMPLEX else None
    if symbol in ("+", "-"):
        imag: Any
        if d is None:
            imag = b
        elif b is None:
            imag = -d if symbol == "-" else d
        else:
            imag = native(b, d)
        return kind(complex(native(a, c), imag))
    if b is None or d is None:
        return kind(complex(native(a, c), native(a if b is None else b, c if d is None else d)))
    return kind(complex(a * c - b * d, a * d + b * c))


def unary(native: Callable[[Any], Any], value: Any) -> Any:
    """`-x`, `+x`, `~x`, or `abs` of a real number."""
    if type(value) is not int:
        return native(value)
    return native(np.uint64(value)) if value > 2**63 else wrapped(native(value))


def compare(symbol: str, a: Any, b: Any) -> Any:
    if type(a) not in KINDS or type(b) not in KINDS:
        return _compare_others(symbol, a, b)
    if type(a) in WEAK and type(b) in WEAK:
        if max(rank(type(a)), rank(type(b))) >= REAL:
            a, b = (float(x) if type(x) is int else x for x in (a, b))
        return NATIVE[symbol](a, b)
    return np.True_ if NATIVE[symbol](a, b) else np.False_


def _compare_others(symbol: str, a: Any, b: Any) -> bool:
    """Items are compared by value alone, where Python would take a NaN to equal itself."""
    if symbol in ("in", "not in"):
        found = any(compare("==", a, x) for x in b) if isinstance(b, SEQUENCES) else a in b
        return found == (symbol == "in")
    if symbol in ("==", "!=") and any(isinstance(a, c) and isinstance(b, c) for c in SEQUENCES):
        equal = len(a) == len(b) and all(map(partial(compare, "=="), a, b))
        return equal == (symbol == "==")
    return bool(NATIVE[symbol](a, b))


class Link:
    """An operand in a chain of comparisons, which Python then short-circuits itself."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def _compare(self, symbol: str, other: Any) -> Any:
        return compare(symbol, self.value, other.value)

    __lt__, __le__ = partialmethod(_compare, "<"), partialmethod(_compare, "<=")
    __gt__, __ge__ = partialmethod(_compare, ">"), partialmethod(_compare, ">=")
    __eq__, __ne__ = partialmethod(_compare, "=="), partialmethod(_compare, "!=")
