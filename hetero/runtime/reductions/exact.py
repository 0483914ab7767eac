"""Reductions of Python's ints, which must not wrap, though a result holds them in 64 bits."""

from functools import partial
from typing import Any

import numpy as np

from hetero.language.kernel import built_in, memoized, static
from hetero.language.promotion import Kind
from hetero.language.trees import leaves, shaped_like
from hetero.language.types import Function, Integer

built_in(globals())


@static
def overflowed(kind: Kind) -> Integer:
    """What a sum holds once it has overflowed. It needs no fault, so the host can merge it too."""
    return kind(2**64 - 1 if kind is np.uint64 else -(2**63))


def add(a: Any, b: Any) -> Any:
    """For 64-bit integers, or NumPy's arrays of them."""
    total, lost = a + b, overflowed(a.dtype.type)
    wraps = total < a if a.dtype.type is np.uint64 else (total ^ a) & (total ^ b) < 0
    return np.where(wraps | (a == lost) | (b == lost), lost, total)


@memoized
def summing(kinds: tuple[Kind | None, ...]) -> Function:
    """The `combine` of a sum. `kinds` has each field's kind of Python int, or else None."""
    return partial(_sum, kinds)


@memoized
def applying(kinds: tuple[Kind | None, ...], combine: Function) -> Function:
    """The same for a user's op. It gets Python's ints as such, so its arithmetic is checked."""
    return partial(_apply, kinds, combine)


def _sum(kinds: tuple[Kind | None, ...], op: Function, a: Any, b: Any) -> Any:
    fields = zip(kinds, leaves(a), leaves(b), strict=True)
    return shaped_like(a, [op(x, y) if kind is None else add(x, y) for kind, x, y in fields])


def _apply(kinds: tuple[Kind | None, ...], combine: Function, op: Function, a: Any, b: Any) -> Any:
    def weakened(value: Any) -> Any:
        fields = zip(kinds, leaves(value), strict=True)
        return shaped_like(value, [x if kind is None else kind(x) for kind, x in fields])

    pairs = zip(leaves(a), leaves(combine(op, weakened(a), weakened(b))), strict=True)
    return shaped_like(a, [type(model)(x) for model, x in pairs])
