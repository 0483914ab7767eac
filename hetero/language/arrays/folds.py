"""Sums, extremes, moments and norms, of whole arrays or along axes."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from hetero.language.arrays.engine import Element, Engine, Folding, UnsupportedError
from hetero.language.arrays.operands import as_view, axis_number, axis_numbers, constant
from hetero.language.arrays.operands import kind_named as named
from hetero.language.arrays.shaping import flatten
from hetero.language.arrays.views import Lengths, View, flat_position
from hetero.language.promotion import BOOLEAN, COMPLEX, INTEGER, REAL, Kind, rank

Line = Callable[[Lengths, Element], Any]
"""Makes one number of the elements that lie along the axes to be folded."""


def along(e: Engine, view: View, axis: Any, keepdims: Any, line: Line) -> Any:
    folded = axis_numbers(axis, view.ndim)
    others = [x for k, x in enumerate(view.axes) if k not in folded]
    moved = view.with_axes([*others, *[view.axes[k] for k in sorted(folded)]])
    outer, inner = moved.shape[: len(others)], moved.shape[len(others) :]

    def element(index: Lengths) -> Any:
        return line(inner, lambda rest: moved.at(index + rest))

    if not constant(keepdims, "`keepdims`"):
        return e.tabulate(outer, element) if others else element(())
    totals = e.tabulate(outer, element)
    rest = iter(totals.axes)
    return totals.with_axes(totals.still() if k in folded else next(rest) for k in range(view.ndim))


def total(e: Engine, shape: Lengths, element: Element, kind: Kind, symbol: str = "+") -> Any:
    """The sum or the product of some elements, in the fixed order."""
    folding = Folding(partial(e.binary, symbol), kind(symbol == "*"), rank(kind) >= REAL)
    return e.fold(shape, lambda index: e.cast(element(index), kind), folding)


def _widened(kind: Kind) -> Kind:
    if rank(kind) >= REAL:
        return kind
    return np.uint64 if np.dtype(kind).kind == "u" else np.int64


def inexact(kind: Kind) -> Kind:
    return kind if rank(kind) >= REAL else np.float64


def accumulate(
    symbol: str, e: Engine, a: Any, axis: Any = None, dtype: Any = None, *, keepdims: Any = False
) -> Any:
    """`sum` and `prod`."""
    view = as_view(e, a)
    line = partial(total, e, kind=named(dtype, _widened(view.kind)), symbol=symbol)
    return along(e, view, axis, keepdims, line)


def running(symbol: str, e: Engine, a: Any, axis: Any = None, dtype: Any = None) -> View:
    """`cumsum` and `cumprod`, which go from left to right at any length."""
    view = flatten(e, a) if axis is None else as_view(e, a)
    k, kind = axis_number(axis or 0, view.ndim), named(dtype, _widened(view.kind))
    totals = e.tabulate(view.shape, lambda index: e.cast(view.at(index), kind), mutable=True)
    count = e.settled(e.greatest(view.shape[k] - 1, 0))
    before, after = totals.part(k, 0, count), totals.part(k, 1, count)
    e.each(after.shape, lambda j: after.put(j, e.binary(symbol, before.at(j), after.at(j))))
    return totals


def _mean(e: Engine, shape: Lengths, element: Element, kind: Kind, ddof: Any = 0) -> Any:
    count = e.number(math.prod(shape))
    if type(ddof) is not int or ddof:
        count = e.apply(max, e.binary("-", e.cast(count, float), e.cast(ddof, float)), 0.0)
    return e.cast(e.binary("/", total(e, shape, element, kind), count), kind)


def mean(e: Engine, a: Any, axis: Any = None, dtype: Any = None, *, keepdims: Any = False) -> Any:
    view = as_view(e, a)
    return along(e, view, axis, keepdims, partial(_mean, e, kind=named(dtype, inexact(view.kind))))


def _squared(e: Engine, x: Any) -> Any:
    if rank(e.kind(x)) < COMPLEX:
        return e.binary("*", x, x)
    return e.binary("+", _squared(e, e.apply(np.real, x)), _squared(e, e.apply(np.imag, x)))


def spread(
    root: bool, e: Engine, a: Any, axis: Any = None, *, ddof: Any = 0, keepdims: Any = False
) -> Any:
    """`var` and `std`."""
    view = as_view(e, a)
    kind = inexact(view.kind)

    def line(shape: Lengths, element: Element) -> Any:
        centre = _mean(e, shape, element, kind)

        def square(index: Lengths) -> Any:
            return _squared(e, e.binary("-", element(index), centre))

        variance = _mean(e, shape, square, type(kind(0).real), ddof)
        return e.apply(np.sqrt, variance) if root else variance

    return along(e, view, axis, keepdims, line)


def _farthest(e: Engine, view: View, axis: Any, name: str) -> Any:
    """The number that every element beats or equals. There must be an element."""
    count = math.prod(view.shape[k] for k in axis_numbers(axis, view.ndim))
    problem = f"`{name}` is taken of a zero-size array, which has none. Test its length first"
    e.require(e.settled(count > 0), problem)
    return _limit(view.kind, highest=name.endswith("min"))


def _limit(kind: Kind, *, highest: bool) -> Any:
    if rank(kind) == COMPLEX:
        raise UnsupportedError("Complex numbers have no order. Compare .real, .imag or abs()")
    if rank(kind) == INTEGER:
        return kind(np.iinfo(kind).max if highest else np.iinfo(kind).min)
    return kind(highest if rank(kind) == BOOLEAN else np.inf if highest else -np.inf)


def extreme(
    name: str, e: Engine, a: Any, axis: Any = None, *, keepdims: Any = False, initial: Any = None
) -> Any:
    """`min` and `max`."""
    view = as_view(e, a)
    better = partial(e.apply, np.minimum if name == "min" else np.maximum)
    if initial is None:
        folding = Folding(better, _farthest(e, view, axis, name))
        return along(e, view, axis, keepdims, partial(e.fold, folding=folding))
    folding, start = (
        Folding(better, _limit(view.kind, highest=name == "min")),
        e.cast(initial, view.kind),
    )

    def line(shape: Lengths, element: Element) -> Any:
        return better(start, e.fold(shape, element, folding))

    return along(e, view, axis, keepdims, line)


def peak_to_peak(e: Engine, a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    ends = [extreme(name, e, a, axis, keepdims=keepdims) for name in ("max", "min")]
    return e.apply(np.subtract, *ends)


def where_extreme(name: str, e: Engine, a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    """`argmin` and `argmax`: the first NaN, or else the first of the best."""
    view = as_view(e, a)
    if axis is not None:
        axis_number(axis, view.ndim)

    def better(old: Any, new: Any) -> Any:
        holds = e.binary(">=" if name == "argmin" else "<=", new[0], old[0])
        holds = e.binary("|", holds, e.binary("!=", old[0], old[0]))
        return e.choose(holds, lambda: old, lambda: new)

    def in_any_order(a: Any, b: Any) -> Any:
        is_first = e.binary("<=", a[1], b[1])
        return better(
            e.choose(is_first, lambda: a, lambda: b), e.choose(is_first, lambda: b, lambda: a)
        )

    folding = Folding(better, (_farthest(e, view, axis, name), 0), in_any_order=in_any_order)

    def line(shape: Lengths, element: Element) -> Any:
        best = e.fold(shape, lambda k: (element(k), e.number(flat_position(k, shape))), folding)
        return e.cast(best[1], np.int64)

    return along(e, view, axis, keepdims, line)


def logical(symbol: str, e: Engine, a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    """`any` and `all`, which are a sum and a product of bools."""
    return accumulate(symbol, e, a, axis, np.bool, keepdims=keepdims)


def count_nonzero(e: Engine, a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    def line(shape: Lengths, element: Element) -> Any:
        return total(e, shape, lambda index: e.cast(element(index), np.bool), np.int64)

    return along(e, as_view(e, a), axis, keepdims, line)


def norm(e: Engine, x: Any, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
    view = as_view(e, x)
    kind, axes = inexact(view.kind), axis_numbers(axis, view.ndim)
    real = type(kind(0).real)
    if not issubclass(type(ord), int | float | str | np.number | None):
        raise UnsupportedError("In a kernel, the `ord` of a norm must be a constant")
    is_euclidean = ord is None or (ord, len(axes)) in ((2, 1), ("fro", 2))
    if not is_euclidean and len(axes) == 2 and ord in (1, np.inf):
        summed, compared = axes if ord == 1 else axes[::-1]
        sums = accumulate("+", e, e.apply(abs, view), summed, real, keepdims=True)
        return extreme("max", e, sums, (summed, compared), keepdims=keepdims, initial=0)
    if not is_euclidean and (len(axes) != 1 or isinstance(ord, str)):
        raise UnsupportedError("In a kernel, the `ord` of a matrix's norm is 'fro', 1 or `np.inf`")

    def line(shape: Lengths, element: Element) -> Any:
        def size(index: Lengths) -> Any:
            return e.apply(abs, e.cast(element(index), kind))

        if is_euclidean:
            squares = total(e, shape, lambda k: _squared(e, e.cast(element(k), kind)), real)
            return e.apply(np.sqrt, squares)
        if ord == np.inf:
            return e.fold(shape, size, Folding(partial(e.apply, np.maximum), real(0)))
        if ord == -np.inf:
            smallest = Folding(partial(e.apply, np.minimum), real(_farthest(e, view, axis, "min")))
            return e.fold(shape, size, smallest)
        if ord == 0:
            return total(e, shape, lambda k: e.cast(element(k), np.bool), real)
        power = int(ord) if ord == int(ord) else float(ord)
        powers = total(e, shape, lambda k: e.binary("**", size(k), power), real)
        return powers if ord == 1 else e.binary("**", powers, 1 / power)

    return along(e, view, axis, keepdims, line)
