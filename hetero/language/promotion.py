"""The types of numbers, and NumPy 2's rules for combining them.

A number's *kind* is its Python class: `bool`, `int`, `float` and `complex` are weak, and NumPy's
scalar classes are concrete.
"""

from typing import Any, TypeAlias

import numpy as np

from hetero.language.kernel import memoized, static

Kind: TypeAlias = Any


class LargeInt(int):
    """A Python int that is held from 0 to 2⁶⁴ − 1: one from 2⁶³ up, and what is made from it."""


WEAK: dict[Kind, Kind] = {
    bool: np.bool,
    int: np.int64,
    LargeInt: np.uint64,
    float: np.float64,
    complex: np.complex128,
}
CONCRETE: tuple[Kind, ...] = tuple(
    np.dtype(code).type
    for code in ("?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8", "c8", "c16")
)
KINDS: dict[Kind, Kind] = {kind: kind for kind in (*WEAK, *CONCRETE)} | {
    alias: np.dtype(np.dtype(alias).str).type
    for alias in (np.longlong, np.ulonglong, np.long, np.ulong, np.intc, np.uintc)
}
"""Every class of number in the language, with the one that stands for it."""

BOOLEAN, INTEGER, REAL, COMPLEX = range(4)
_RANKS = {"b": BOOLEAN, "i": INTEGER, "u": INTEGER, "f": REAL, "c": COMPLEX}


@static
def concrete(kind: Kind) -> Kind:
    """The NumPy class that holds a kind's values."""
    return WEAK.get(kind) or KINDS[kind]


@memoized
def rank(kind: Kind) -> int:
    """Which of the four families a kind is in."""
    return _RANKS[np.dtype(WEAK.get(kind, kind)).kind]


@memoized
def component(kind: Kind) -> Kind:
    """The kind of `.real`."""
    parts = {complex: float, np.complex64: np.float32, np.complex128: np.float64}
    return parts.get(kind, kind)


def describe(kind: Kind) -> str:
    """A kind's name, for messages."""
    if kind is LargeInt:
        return "Python int"
    return f"Python {kind.__name__}" if kind in WEAK else str(np.dtype(kind).name)


@static
@memoized
def common(*kinds: Kind) -> Kind:
    """The kind in which numbers of these kinds are combined."""
    if not all(kind in KINDS for kind in kinds):
        raise TypeError("This works on numbers only")
    if all(kind in WEAK for kind in kinds):
        return max(kinds, key=list(WEAK).index)
    models = (0 if kind is LargeInt else kind() if kind in WEAK else kind for kind in kinds)
    return KINDS[np.result_type(*models).type]


@memoized
def operation(symbol: str, left: Kind, right: Kind) -> Kind:
    """The kind of `left SYMBOL right`, in which it is also computed."""
    kind = common(left, right)
    highest = {"+": COMPLEX, "-": COMPLEX, "*": COMPLEX, "/": COMPLEX, "**": COMPLEX}.get(
        symbol, REAL if symbol in ("//", "%") else INTEGER
    )
    if rank(kind) > highest or (symbol == "-" and kind is np.bool):
        raise TypeError(
            f"`{symbol}` is not defined for {describe(left)} and {describe(right)}. Cast them first"
        )
    if symbol == "/" and rank(kind) < REAL:
        return float if kind in WEAK else np.float64
    if kind is LargeInt and symbol in ("<<", ">>", "**"):
        return kind if left is kind else int
    if kind is bool and symbol not in ("&", "|", "^"):
        return int
    if kind is np.bool and symbol not in ("&", "|", "^", "+", "*"):
        return np.int8
    return kind


def comparison(left: Kind, right: Kind) -> Kind:
    """The kind of a comparison's result. Python's bools add up as ints, and NumPy's as `or`."""
    return bool if left in WEAK and right in WEAK else np.bool


def meeting(first: Kind, second: Kind) -> Kind | None:
    """The kind of a value that has one of two kinds, by the path taken; None if they clash."""
    if first is second:
        return first
    strong = [kind for kind in (first, second) if kind not in WEAK]
    kind = common(first, second)
    return kind if strong in ([], [kind]) else None
