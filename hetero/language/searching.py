"""Sorting short arrays, and searching, interpolating and polynomials, in the kernel language."""

from typing import Any

import numpy as np

from hetero.language.kernel import built_in, static
from hetero.language.primitives import each_element, require
from hetero.language.promotion import COMPLEX, common, concrete, rank
from hetero.language.types import Array, Bool, Function, Integer, Number, Real

built_in(globals())


@static
def refuse_unless(condition: bool, problem: str) -> None:
    if not condition:
        raise TypeError(problem)


def vector(values: Any, name: str) -> Array:
    values = np.asarray(values)
    refuse_unless(values.ndim == 1, _only_vectors(name))
    return values


@static
def _only_vectors(name: str) -> str:
    return f"In a kernel, `{name}` works on an array of one dimension. Take a row, or `.ravel()`"


@static
def _is_complex(dtype: np.dtype[Any]) -> bool:
    return rank(dtype.type) == COMPLEX


def _precedes(a: Real, b: Real) -> Bool:
    """NumPy's order, in which NaNs come last."""
    return (a < b) | ((b != b) & (a == a))


def _count_before(ascending: Array, x: Real, inclusive: bool) -> Integer:
    """By bisection, whose turns are as many whatever `x` is."""
    low, span = np.int64(0), len(ascending)
    while span > 0:
        probe = ascending[low + (span >> 1) - 1 + (span & 1)]
        low += np.int64(_is_before(probe, x, inclusive)) * (span - (span >> 1))
        span >>= 1
    return low


def _is_before(probe: Real, x: Real, inclusive: bool) -> Bool:
    return ~_precedes(x, probe) if inclusive else _precedes(probe, x)


def searchsorted(a: Any, v: Any, side: str = "left") -> Any:
    refuse_unless(side in ("left", "right"), "`side` must be 'left' or 'right'")
    a = vector(a, "searchsorted")
    return each_element(lambda x: _count_before(a, concrete(type(x))(x), side == "right"), v)


def interp(x: Any, xp: Any, fp: Any, left: Number = None, right: Number = None) -> Any:
    xp, fp = vector(xp, "interp"), vector(fp, "interp")
    require(
        (len(xp) == len(fp)) & (len(xp) > 0), "`interp` needs as many values as points, from 1 up"
    )
    kind, last = np.complex128 if _is_complex(fp.dtype) else np.float64, len(xp) - 1

    def at(point: Real) -> Number:
        point = np.float64(point)
        above = _count_before(xp, point, True)
        j, k = np.maximum(above - 1, 0), np.minimum(above, last)
        x0, x1, y0, y1 = np.float64(xp[j]), np.float64(xp[k]), kind(fp[j]), kind(fp[k])
        slope = (y1 - y0) / (x1 - x0)
        value = slope * (point - x0) + y0
        value = value if value == value else slope * (point - x1) + y1
        value = y0 if (j == k) | (point == x0) | ((value != value) & (y0 == y1)) else value
        if left is not None:
            value = kind(left) if point < x0 else value
        if right is not None:
            value = kind(right) if point > x1 else value
        return value if (point == point) | (last == 0) else kind(point)

    return each_element(at, x)


def polyval(p: Any, x: Any) -> Any:
    p = vector(p, "polyval")

    def at(point: Number) -> Number:
        point = concrete(type(point))(point)
        total = common(type(point), p.dtype.type)(0)
        for coefficient in p:
            total = total * point + coefficient
        return total

    return each_element(at, x)


def _sort(values: Array, order: Array | None) -> None:
    """Batcher's merge exchange, in place: which cells it compares depends on the length alone."""
    n, top = len(values), 1
    while 2 * top < n:
        top *= 2
    bit = top
    while bit > 0:
        reach, wanted, distance = top, 0, bit
        while distance > 0:
            for j in range(n - distance):
                if j & bit == wanted:
                    _order_pair(values, order, j, j + distance)
            reach, wanted, distance = reach >> 1, bit, reach - bit
        bit >>= 1


def _order_pair(values: Array, order: Array | None, j: Integer, k: Integer) -> None:
    a, b = values[j], values[k]
    exchange = _precedes(b, a)
    if order is not None:
        first, second = order[j], order[k]
        exchange |= ~_precedes(a, b) & (second < first)
        order[j], order[k] = second if exchange else first, first if exchange else second
    values[j], values[k] = b if exchange else a, a if exchange else b


def _rows(a: Any, axis: int | None) -> Array:
    """A copy to be sorted, with that axis last."""
    return np.asarray(a).flatten() if axis is None else np.swapaxes(a, axis, -1).copy()


def _sort_rows(values: Array, order: Array | None) -> None:
    if values.ndim == 1:
        _sort(values, order)
    else:
        for k in range(len(values)):
            _sort_rows(values[k], None if order is None else order[k])


def sort(a: Any, axis: int | None = -1, kind: str | None = None, *, stable: Any = None) -> Array:
    values = _rows(a, axis)
    _sort_rows(values, None)
    return values if axis is None else values.swapaxes(axis, -1)


def argsort(a: Any, axis: int | None = -1, kind: str | None = None, *, stable: Any = None) -> Array:
    """It is stable, whichever kind is asked for."""
    values = _rows(a, axis)
    order = np.full(values.shape, np.arange(values.shape[-1]))
    _sort_rows(values, order)
    return order if axis is None else order.swapaxes(axis, -1)


def median(a: Any, axis: int | None = None, *, keepdims: bool = False) -> Any:
    if keepdims:
        if axis is None:
            return np.full((1,) * np.ndim(a), median(a))
        return np.expand_dims(median(a, axis), axis)
    values = _rows(a, None) if axis is None else np.moveaxis(a, axis, -1).copy()
    _sort_rows(values, None)
    n = values.shape[-1]
    require(n > 0, "there is no median of nothing")
    places = (n - 1) // 2, n // 2, n - 1
    low, high, last = [(values[k] if values.ndim == 1 else values[..., k]) * 1.0 for k in places]
    return np.where(last != last, last, np.where(n & 1 == 1, low, (low + high) / 2))


SEARCHING: dict[Function, Function] = {
    getattr(np, function.__name__): function
    for function in (argsort, interp, median, polyval, searchsorted, sort)
}
