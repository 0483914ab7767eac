"""Statistics of a sample and filters of a signal, written in the kernel language."""

from typing import Any

import numpy as np

from hetero.language.kernel import built_in
from hetero.language.primitives import each_element, require
from hetero.language.searching import refuse_unless, vector
from hetero.language.types import Array, Function, Integer, Number, Real

built_in(globals())


def quantile(a: Any, q: Any, axis: int | None = None) -> Any:
    """By NumPy's default method, which is linear."""
    values = np.sort(a, None) if axis is None else np.sort(np.moveaxis(a, axis, -1))
    last = values.shape[-1] - 1
    require(last >= 0, "there is no quantile of nothing")

    def at(share: Real) -> Any:
        require((share >= 0) & (share <= 1), "a quantile must be from 0 to 1, or to 100 percent")
        k = int(share * last)
        rest, places = share * last - k, (k, min(k + 1, last), last)
        low, high, top = [(values[j] if values.ndim == 1 else values[..., j]) * 1.0 for j in places]
        between = np.where(rest < 0.5, low + (high - low) * rest, high - (high - low) * (1 - rest))
        return np.where(top != top, top, between)

    if np.ndim(q) == 0:
        return at(q * 1.0)
    refuse_unless(values.ndim == 1, "In a kernel, several quantiles take no `axis`. Loop over rows")
    return each_element(at, np.asarray(q) * 1.0)


def percentile(a: Any, q: Any, axis: int | None = None) -> Any:
    return quantile(a, (q if np.ndim(q) == 0 else np.asarray(q)) / 100, axis)


def _variables(m: Any, rowvar: bool) -> Array:
    """One to a row."""
    m = np.asarray(m) * np.float64(1)
    return m[None] if m.ndim == 1 else m if rowvar else m.T


def cov(m: Any, y: Any = None, rowvar: bool = True, bias: bool = False, ddof: Any = None) -> Any:
    rows = _variables(m, rowvar)
    if y is not None:
        rows = np.concatenate((rows, _variables(y, rowvar)))
    centred = rows - rows.mean(1, keepdims=True)
    freedom = max(rows.shape[1] - ((0 if bias else 1) if ddof is None else ddof), 0)
    matrix = centred @ centred.T.conj() * (1 / np.float64(freedom))
    if y is None and np.ndim(m) == 1:
        return matrix[0, 0]
    require(len(rows) > 1, "in a kernel, give one variable as an array of one dimension")
    return matrix


def corrcoef(x: Any, y: Any = None, rowvar: bool = True) -> Any:
    matrix = cov(x, y, rowvar)
    if np.ndim(matrix) == 0:
        return matrix / matrix
    widths = np.sqrt(np.diag(matrix).real)
    scaled = matrix / widths[:, None] / widths
    return np.clip(scaled, -1, 1) if isinstance(scaled.dtype.type(0), np.floating) else scaled


def _overlaps(a: Array, v: Array, mode: str, middle: Integer) -> Array:
    """Of all the sums of `a[j] * v[k - j]`, those that the mode asks for."""
    refuse_unless(mode in ("full", "same", "valid"), "`mode` must be 'full', 'same' or 'valid'")
    n, m = len(a), len(v)
    require((n > 0) & (m > 0), "an array to convolve or correlate can't be empty")
    first = 0 if mode == "full" else middle if mode == "same" else min(n, m) - 1
    count = n + m - 1 if mode == "full" else max(n, m) - (0 if mode == "same" else first)

    def at(k: Integer) -> Number:
        low, high = max(k - m + 1, 0), min(k + 1, n)
        return a[low:high] @ v[k + 1 - high : k + 1 - low][::-1]

    return each_element(at, np.arange(count) + first)


def convolve(a: Any, v: Any, mode: str = "full") -> Array:
    a, v = vector(a, "convolve"), vector(v, "convolve")
    return _overlaps(a, v, mode, (min(len(a), len(v)) - 1) // 2)


def correlate(a: Any, v: Any, mode: str = "valid") -> Array:
    a, v = vector(a, "correlate"), vector(v, "correlate")
    middle = (min(len(a), len(v)) - (len(v) <= len(a))) // 2
    return _overlaps(a, v[::-1].conj(), mode, middle)


def gradient(f: Any, spacing: Any = 1.0, /, *, axis: int | None = None) -> Any:
    f = np.asarray(f) * 1.0
    refuse_unless(np.ndim(spacing) == 0, "In a kernel, the spacing of `gradient` is one number")
    if axis is None and f.ndim > 1:
        return tuple([gradient(f, spacing, axis=k) for k in range(f.ndim)])
    along = 0 if axis is None else axis
    rows = f.swapaxes(along, 0)
    require(len(rows) > 1, "`gradient` needs at least two elements along an axis")
    slopes = np.empty_like(rows)
    slopes[1:-1] = (rows[2:] - rows[:-2]) / (2.0 * spacing)
    slopes[0], slopes[-1] = (rows[1] - rows[0]) / spacing, (rows[-1] - rows[-2]) / spacing
    return slopes.swapaxes(along, 0)


def _accumulating(function: Function) -> Function:
    def accumulate(array: Any, axis: int = 0) -> Array:
        totals = np.swapaxes(array, axis, 0).copy()
        for k in range(1, len(totals)):
            totals[k] = function(totals[k - 1], totals[k])
        return totals.swapaxes(axis, 0)

    return accumulate


OF_SAMPLES: dict[Function, Function] = {
    **{
        getattr(np, function.__name__): function
        for function in (convolve, corrcoef, correlate, cov, gradient, percentile, quantile)
    },
    **{function.accumulate: _accumulating(function) for function in (np.maximum, np.minimum)},
}
