"""Products of vectors and matrices."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hetero.language.arrays.engine import Engine, UnsupportedError
from hetero.language.arrays.folds import accumulate, total
from hetero.language.arrays.operands import (
    as_view,
    axis_number,
    common_shape,
    constant,
    result,
    same_length,
    stretched,
)
from hetero.language.arrays.shaping import diagonal, flat
from hetero.language.arrays.views import Axis, Lengths, View
from hetero.language.promotion import COMPLEX, common, rank
from hetero.language.trees import leaves

_MISMATCH = (
    "the shapes are not aligned for a product, as the axes to be summed have lengths {value} and "
    "{limit}. Make those equal"
)
_NOT_THREE = "a cross product needs vectors of length 3"


def _contracted(e: Engine, a: View, b: View, count: int, *, conjugate: bool = False) -> Any:
    """The sums of products over the last `count` axes, of arrays whose other axes broadcast."""
    pairs = zip(a.shape[a.ndim - count :], b.shape[b.ndim - count :], strict=True)
    inner = tuple([same_length(e, x, y, _MISMATCH) for x, y in pairs])
    outer = common_shape(e, [view.shape[: view.ndim - count] for view in (a, b)])
    a, b = (stretched(e, view, outer + view.shape[view.ndim - count :]) for view in (a, b))
    kind = common(a.kind, b.kind)

    def product(index: Lengths) -> Any:
        left = a.at(index)
        if conjugate and rank(a.kind) == COMPLEX:
            left = e.apply(np.conjugate, left)
        return e.binary("*", left, b.at(index))

    def element(index: Lengths) -> Any:
        return total(e, inner, lambda rest: product(index + rest), kind)

    return e.tabulate(outer, element) if outer else element(())


def _paired(e: Engine, a: View, b: View, left: Sequence[int], right: Sequence[int]) -> Any:
    """The sums over some axes of each. The other axes of `a` come first, then those of `b`."""
    own_a = [axis for k, axis in enumerate(a.axes) if k not in left]
    own_b = [axis for k, axis in enumerate(b.axes) if k not in right]
    a = a.with_axes([*own_a, *[a.still()] * len(own_b), *[a.axes[k] for k in left]])
    return _contracted(e, a, b.with_axes([*own_b, *[b.axes[k] for k in right]]), len(left))


def matmul(e: Engine, x1: Any, x2: Any, /) -> Any:
    a, b = as_view(e, x1), as_view(e, x2)
    if not a.axes or not b.axes:
        raise UnsupportedError("`@` needs an array on each side. Use `*` for a number")
    if a.ndim == 1 or b.ndim == 1:
        return dot(e, a, b)
    rows = a.with_axes([*a.axes[:-1], a.still(), a.axes[-1]])
    return _contracted(e, rows, b.with_axes([*b.axes[:-2], b.still(), b.axes[-1], b.axes[-2]]), 1)


def dot(e: Engine, a: Any, b: Any) -> Any:
    a, b = as_view(e, a), as_view(e, b)
    if not a.axes or not b.axes:
        return e.apply(np.multiply, result(a), result(b))
    return _paired(e, a, b, [a.ndim - 1], [max(b.ndim - 2, 0)])


def inner(e: Engine, a: Any, b: Any, /) -> Any:
    a, b = as_view(e, a), as_view(e, b)
    return _paired(e, a, b, [a.ndim - 1], [b.ndim - 1]) if a.axes and b.axes else dot(e, a, b)


def tensordot(e: Engine, a: Any, b: Any, axes: Any = 2) -> Any:
    a, b = as_view(e, a), as_view(e, b)
    if not isinstance(axes, tuple | list):
        count = constant(axes, "`axes`")
        axes = [*range(-count, 0)], [*range(count)]
    left = [axis_number(k, a.ndim) for k in leaves(axes[0])]
    right = [axis_number(k, b.ndim) for k in leaves(axes[1])]
    if len(left) != len(right):
        raise UnsupportedError("`tensordot` needs as many axes of one array as of the other")
    return _paired(e, a, b, left, right)


def vdot(e: Engine, a: Any, b: Any, /) -> Any:
    return _contracted(e, flat(e, a), flat(e, b), 1, conjugate=True)


def outer(e: Engine, a: Any, b: Any) -> Any:
    column = flat(e, a)
    return e.apply(np.multiply, column.with_axes([*column.axes, column.still()]), flat(e, b))


def cross(e: Engine, a: Any, b: Any) -> Any:
    a, b = as_view(e, a), as_view(e, b)
    for view in (a, b):
        if not view.axes:
            raise UnsupportedError("`cross` takes vectors, not numbers")
        e.require(e.equal(view.shape[-1], 3), _NOT_THREE)
    shape = (*common_shape(e, [a.shape[:-1], b.shape[:-1]]), 3)
    a, b = (
        stretched(e, x.with_axes([*x.axes[:-1], Axis(3, x.axes[-1].steps)]), shape) for x in (a, b)
    )

    def element(index: Lengths) -> Any:
        j, k = ((*index[:-1], (index[-1] + turn) % 3) for turn in (1, 2))
        return e.binary("-", e.binary("*", a.at(j), b.at(k)), e.binary("*", a.at(k), b.at(j)))

    return e.tabulate(shape, element)


def trace(e: Engine, a: Any, offset: Any = 0, axis1: Any = 0, axis2: Any = 1) -> Any:
    return accumulate("+", e, diagonal(e, a, offset, axis1, axis2), -1)


def einsum(e: Engine, subscripts: Any, *operands: Any, optimize: Any = False) -> Any:
    """One sum, over all the repeated letters, of the product of all the operands."""
    views = [as_view(e, operand) for operand in operands]
    inputs, output = _einsum_letters(subscripts, [view.ndim for view in views])
    letters = output + "".join(x for x in dict.fromkeys("".join(inputs)) if x not in output)
    lengths: dict[str, Any] = {}
    for word, view in zip(inputs, views, strict=True):
        for letter, length in zip(word, view.shape, strict=True):
            lengths[letter] = same_length(e, lengths.get(letter, length), length, _MISMATCH)
    shape, kind = tuple([lengths[x] for x in letters]), common(*[view.kind for view in views])

    def product(index: Lengths) -> Any:
        value, *others = (
            view.at(tuple([index[letters.index(letter)] for letter in word]))
            for word, view in zip(inputs, views, strict=True)
        )
        for other in others:
            value = e.binary("*", value, other)
        return value

    def element(index: Lengths) -> Any:
        return total(e, shape[len(output) :], lambda rest: product(index + rest), kind)

    return result(e.tabulate(shape[: len(output)], element))


def _einsum_letters(subscripts: Any, ranks: list[int]) -> tuple[list[str], str]:
    left, arrow, output = str(subscripts).replace(" ", "").partition("->")
    inputs, letters = left.split(","), left.replace(",", "")
    if not arrow:
        output = "".join(sorted(x for x in letters if letters.count(x) == 1))
    fits = [len(word) for word in inputs] == ranks and len(set(output) & set(letters)) == len(
        output
    )
    if not fits or not f"{letters}x".isalpha():
        raise UnsupportedError(
            "In a kernel, `einsum` takes a letter for each axis, as in 'ij,j->i', and no `...`"
        )
    return inputs, output
