"""NumPy's functions that are a line or two of others, written in the kernel language."""

import itertools
import operator
from typing import Any

import numpy as np

from hetero.language.kernel import built_in
from hetero.language.primitives import require
from hetero.language.promotion import concrete
from hetero.language.searching import refuse_unless
from hetero.language.types import Array, Bool, Function, Integer, Number, Real

built_in(globals())


def array_equal(a1: Any, a2: Any) -> bool:
    a, b = np.asarray(a1), np.asarray(a2)
    if a.ndim != b.ndim:
        return False
    n = min(a.size, b.size)
    return bool(a.shape == b.shape and np.all(a.ravel()[:n] == b.ravel()[:n]))


def average(a: Any, axis: Any = None, weights: Any = None) -> Any:
    if weights is None:
        return np.mean(a, axis)
    a, weights = np.asarray(a), np.asarray(weights)
    if weights.ndim < a.ndim:
        a, axis = np.moveaxis(a, axis, -1), -1
    return np.sum(a * 1.0 * weights, axis) / np.sum(weights, axis)


def digitize(x: Any, bins: Any, right: bool = False) -> Any:
    bins = np.asarray(bins)
    require(bins[0] <= bins[-1], "in a kernel, the bins of `digitize` must rise")
    return np.searchsorted(bins, x, "left" if right else "right")


def isin(element: Any, test_elements: Any) -> Any:
    return np.any(np.asarray(element)[..., None] == np.ravel(test_elements), -1)


def meshgrid(*vectors: Any, indexing: str = "xy") -> tuple[Array, ...]:
    refuse_unless(indexing in ("xy", "ij"), "`indexing` must be 'xy' or 'ij'")
    lines = [np.ravel(x) for x in vectors]
    shape = [len(line) for line in lines]
    grids = [
        np.moveaxis(np.broadcast_to(line, (*shape[:k], *shape[k + 1 :], shape[k])), -1, k)
        for k, line in enumerate(lines)
    ]
    swapped = indexing == "xy" and len(lines) > 1
    return tuple([(grid.swapaxes(0, 1) if swapped else grid).copy() for grid in grids])


def unravel_index(indices: Any, shape: Any) -> tuple[Any, ...]:
    rest, places = np.int64(indices >> 0), ()  # the shift refuses floats
    for length in tuple(shape)[::-1]:
        rest, places = rest // length, (rest % length, *places)  # type: ignore[assignment]
    require(
        np.all(rest == 0) & (min(shape) > 0),
        "the index is out of bounds for this shape",
    )
    return places


def kron(a: Any, b: Any) -> Array:
    a, b = np.asarray(a), np.asarray(b)
    if not (a.ndim and b.ndim):
        return a * b
    if a.ndim == b.ndim == 1:
        return np.outer(a, b).flatten()
    (p, q), (r, s) = a.shape, b.shape
    return (a[:, None, :, None] * b[None, :, None, :]).reshape(p * r, q * s)


def matrix_power(a: Any, n: Integer) -> Array:
    require(n >= 0, "in a kernel, `matrix_power` takes no negative power. Apply `inv` first")
    factor, result = np.array(a), np.eye(len(a), dtype=np.asarray(a).dtype)
    while n > 0:
        if n & 1:
            result = result @ factor
        factor, n = factor @ factor, n >> 1
    return result


def nansum(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    a = np.asarray(a)
    return np.sum(np.where(a == a, a, a.dtype.type(0)), axis, keepdims=keepdims)


def _ignoring_nans(extreme: Function, farthest: float) -> Function:
    def fold(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
        a = np.asarray(a)
        if not isinstance(a.dtype.type(0), np.floating):
            return extreme(a, axis, keepdims=keepdims)
        found = extreme(np.where(a == a, a, farthest), axis, keepdims=keepdims)
        return np.where(np.any(a == a, axis, keepdims=keepdims), found, np.nan)

    return fold


def nanvar(a: Any, axis: Any = None, *, ddof: Integer = 0, keepdims: bool = False) -> Any:
    a = np.asarray(a) * 1.0
    squares = abs(np.where(a == a, a - nanmean(a, axis, keepdims=True), 0)) ** 2
    count = np.maximum(np.count_nonzero(a == a, axis, keepdims=keepdims) - ddof, 0)
    variance = np.sum(squares, axis, keepdims=keepdims) / squares.dtype.type(count)
    return np.where(count > 0, variance, np.nan)


def nanstd(a: Any, axis: Any = None, *, ddof: Integer = 0, keepdims: bool = False) -> Any:
    return np.sqrt(nanvar(a, axis, ddof=ddof, keepdims=keepdims))


def ndindex(*shape: Any) -> Any:
    lengths = shape[0] if len(shape) == 1 and isinstance(shape[0], tuple) else shape
    return itertools.product(*[range(n) for n in lengths])


def select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    result = default
    for condition, choice in zip(condlist[::-1], choicelist[::-1], strict=True):
        result = np.where(condition, choice, result)
    return result


def nanmean(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    a = np.asarray(a) * 1.0
    count = np.count_nonzero(a == a, axis, keepdims=keepdims)
    return nansum(a, axis, keepdims=keepdims) / a.dtype.type(count)


def trapezoid(y: Any, x: Any = None, dx: Real = 1.0, axis: int = -1) -> Any:
    y = np.moveaxis(y, axis, -1)
    if x is not None:
        dx = np.diff(x if np.ndim(x) == 1 else np.moveaxis(x, axis, -1))
    return np.sum(dx * (y[..., 1:] + y[..., :-1]) / 2.0, -1)


def _relation(compare: Function) -> Function:
    def as_ufunc(a: Number, b: Number) -> Bool:
        return np.bool(compare(a, b))

    return as_ufunc


CONVENIENCES: dict[Function, Function] = {
    **{
        getattr(np, function.__name__): function
        for function in (
            *(array_equal, average, digitize, kron, nanmean, nanstd, nansum, nanvar, ndindex),
            *(isin, meshgrid, select, trapezoid, unravel_index),
        )
    },
    np.fliplr: lambda m: np.flip(m, 1),
    np.flipud: lambda m: np.flip(m, 0),
    np.nanmax: _ignoring_nans(np.max, -np.inf),
    np.nanmin: _ignoring_nans(np.min, np.inf),
    np.equal: _relation(operator.eq),
    np.greater: _relation(operator.gt),
    np.greater_equal: _relation(operator.ge),
    np.less: _relation(operator.lt),
    np.less_equal: _relation(operator.le),
    np.not_equal: _relation(operator.ne),
    np.divmod: lambda a, b: (np.floor_divide(a, b), np.remainder(a, b)),
    np.invert: lambda a: ~concrete(type(a))(a),
    np.positive: lambda a: +concrete(type(a))(a),
    np.linalg.matrix_power: matrix_power,
}
