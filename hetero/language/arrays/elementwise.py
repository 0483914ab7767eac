"""Operators and functions of single numbers, applied to every element."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from hetero.language.arrays import products
from hetero.language.arrays.engine import Engine, UnsupportedError
from hetero.language.arrays.operands import as_view, broadcast, fitted, is_array_like, result
from hetero.language.arrays.views import Lengths, View
from hetero.language.promotion import Kind, concrete, describe
from hetero.language.types import Function


def mapped(e: Engine, function: Callable[..., Any], *operands: Any) -> Any:
    """`function` of the elements of those operands that are arrays, and of the others whole."""
    places = [k for k, operand in enumerate(operands) if is_array_like(e, operand)]
    if not places:
        return function(*operands)
    shape, views = broadcast(e, [as_view(e, operands[k]) for k in places])

    def element(index: Lengths) -> Any:
        given = list(operands)
        for k, view in zip(places, views, strict=True):
            given[k] = view.at(index)
        value = function(*given)
        return e.cast(value, concrete(e.kind(value)))

    return result(e.tabulate(shape, element))


def each_element(e: Engine, function: Function, *operands: Any) -> Any:
    return mapped(e, partial(e.apply, function), *operands)


def call(e: Engine, function: Function, /, *operands: Any, out: Any = None, **named: Any) -> Any:
    """A ufunc, or a function that acts like one."""
    if isinstance(function, np.ufunc):
        if named:
            raise UnsupportedError(
                f"In a kernel, `{function.__name__}` takes no `{min(named)}=`. "
                "Use `.astype` or `np.where`"
            )
        if function.nout > 1:
            parts = [lambda *x, k=k: e.apply(function, *x)[k] for k in range(function.nout)]
            return tuple([mapped(e, part, *operands) for part in parts])
        if len(operands) == function.nin + 1:
            operands, out = operands[:-1], operands[-1]

    def scalar(*given: Any) -> Any:
        keywords = dict(zip(named, given[len(operands) :], strict=True))
        return e.apply(function, *given[: len(operands)], **keywords)

    value = mapped(e, scalar, *operands, *named.values())
    return value if out is None else store_result(e, out, value)


def store_result(e: Engine, out: Any, value: Any) -> Any:
    """What `out=` does."""
    if not e.is_array(out):
        raise UnsupportedError("`out` must be an array")
    target = as_view(e, out)
    source = _for_storing(e, as_view(e, value), target)
    e.assign(target, lambda index: e.cast(source.at(index), target.kind))
    return out


def operate(e: Engine, symbol: str, a: Any, b: Any) -> Any:
    """A binary operator or a comparison."""
    return products.matmul(e, a, b) if symbol == "@" else mapped(e, partial(e.binary, symbol), a, b)


def update(e: Engine, symbol: str, array: Any, operand: Any) -> Any:
    """`array += operand` and its like."""
    if symbol != "@" and e.is_array(operand) and 0 < e.view(operand).ndim <= e.view(array).ndim:
        # If only the operand is stretched, each cell is plainly read where it is written.
        operand = fitted(e, as_view(e, operand), as_view(e, array).shape)
    return store_result(e, array, operate(e, symbol, array, operand))


def updated(e: Engine, symbol: str, element: Any, operand: Any) -> Any:
    """What `update` would store in one cell."""
    value = e.binary(symbol, element, operand)
    _require_same_kind(e.kind(value), e.kind(element))
    return e.cast(value, e.kind(element))


def _for_storing(e: Engine, source: View, target: View) -> View:
    _require_same_kind(source.kind, target.kind)
    if source.ndim > target.ndim:
        raise UnsupportedError("The result has more dimensions than the array that is to hold it")
    return fitted(e, source, target.shape)


def _require_same_kind(source: Kind, target: Kind) -> None:
    if not np.can_cast(source, target, "same_kind"):
        raise UnsupportedError(
            f"A result in {describe(source)} can't go into an array of {describe(target)}. "
            "Make a new array, as in `a = a + b`"
        )


def contains(e: Engine, array: Any, value: Any) -> Any:
    return e.apply(np.any, operate(e, "==", array, value))


def only_element(e: Engine, array: Any) -> Any:
    """For `if array:` and `.item()`."""
    view = as_view(e, array)
    problem = (
        "an array is used as one value, which is ambiguous unless it has one element. "
        "Use `.any()`, `.all()` or a subscript"
    )
    e.require(e.settled(e.equal(view.size, 1)), problem)
    return view.at((0,) * view.ndim)
