"""Arithmetic on NumPy's scalars, with the kernel language's rules for Python's own."""

import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum
from functools import partial, partialmethod
from typing import Any

import numpy as np

from hetero.compiler.faults import COMPARISON_SITE, Fault, overflow_site
from hetero.host.floats import standard_floats
from hetero.interpreter import integers
from hetero.interpreter.overloads import Operand, after
from hetero.language.derivatives import operations
from hetero.language.derivatives.duals import Dual, plain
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
    LargeInt,
    component,
    concrete,
    operation,
    rank,
)
from hetero.language.python_ints import limits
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
_SIGNED = frozenset(kind for kind in _INTEGERS if issubclass(kind, np.signedinteger))
UNCHANGED: dict[str, frozenset[Kind]] = {
    **dict.fromkeys("+-*", _FLOATS | _INTEGERS),
    **dict.fromkeys(["&", "|", "^", "<<", ">>"], _INTEGERS),
    "/": _FLOATS - {float},
}
"""The classes for which Python's own operator, given two of one class, has the right meaning."""
UNCHANGED_FLOATS = {symbol: kinds - _INTEGERS for symbol, kinds in UNCHANGED.items()}


@contextmanager
def kernel_floats() -> Iterator[None]:
    """Floats as kernels have them: with denormals, and with no warnings."""
    with standard_floats(), np.errstate(all="ignore"):
        yield


def wrapped(number: int) -> int:
    """An int as an int64 holds it."""
    return (number + 2**63) % 2**64 - 2**63


def cast(kind: Kind, value: Any = 0) -> Any:
    """`kind(value)`. It wraps NumPy's integers, and checks Python's, and floats."""
    source = type(value)
    return value if source is kind is not int else _converter(kind, source)(value)


def stored(kind: Kind, value: Any) -> Any:
    """What a store leaves in a cell."""
    if type(value) is not kind and isinstance(value, np.integer) and kind in _SIGNED:
        return _fitted(kind, value)
    return cast(kind, value)


@memoized
def _converter(kind: Kind, source: Kind) -> Any:
    if issubclass(source, Enum):
        return lambda value: cast(kind, value.value)
    if source is Dual:
        return lambda value: operations.call(kind, [value])
    if rank(kind) != INTEGER:
        through_float = source in (int, LargeInt) and rank(kind) != BOOLEAN
        return (lambda value: kind(float(value))) if through_float else kind
    wraps = kind not in WEAK and issubclass(source, np.integer)
    return kind if wraps else partial(_fitted, kind)


def _fitted(kind: Kind, value: Any) -> Any:
    low, high = limits(kind)
    if isinstance(value, float | np.floating):
        if not low - 1 < float(value) < high + 1:
            raise Fault(overflow_site(kind, float))
    elif not low <= int(value) <= high:
        raise Fault(overflow_site(kind, integers.kind_of(value)), value=int(value))
    return kind(int(value))


def arithmetic(symbol: str, left: Kind, right: Kind) -> Operator:
    """The operator for two classes of number, but for powers and complex divisors."""
    native, kind = NATIVE[symbol], operation(symbol, KINDS[left], KINDS[right])
    if rank(kind) == COMPLEX:
        return partial(_complex, symbol, kind)
    if kind in (int, LargeInt):
        return integers.operator_for(symbol, left, right)
    exact = kind not in WEAK or (kind is float and symbol in ("+", "-", "*"))
    if exact and {left, right} <= {kind, float}:
        return native
    if exact and rank(kind) == REAL and {left, right} == {kind, int} and kind is not np.float32:
        return native
    machine = concrete(kind)

    def apply(a: Any, b: Any) -> Any:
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


def compare(symbol: str, a: Any, b: Any) -> Any:
    if type(a) not in KINDS or type(b) not in KINDS:
        if type(b) is Operand:
            return after(a, b)
        if type(a) is Dual or type(b) is Dual:
            return compare(symbol, plain(a), plain(b))
        return _compare_others(symbol, a, b)
    if type(a) not in WEAK or type(b) not in WEAK:
        a, b = (int(x) if type(x) is LargeInt else x for x in (a, b))
        return np.True_ if NATIVE[symbol](a, b) else np.False_
    if type(a) is not type(b):
        for whole, other in ((a, b), (b, a)):
            if isinstance(whole, int) and not isinstance(other, int):
                _require_distinct(whole, other.real)
    return NATIVE[symbol](a, b)


def _require_distinct(whole: int, other: float) -> None:
    if whole != other and whole.bit_length() < 1024 and float(whole) == other:
        raise Fault(COMPARISON_SITE)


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
