"""The histogram of an array."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

import hetero as ht
from hetero import Bins, Histograms
from hetero.language.mathlib.floats import rarely
from hetero.language.types import Array, Integer, Number, Real
from hetero.runtime.collecting.filling import nearest_integer
from hetero_kernels.operands import Operand, Where, flat_buffers, parallelism, require_real, spread
from hetero_kernels.reductions import extreme

_ITEMS = 256
_LOCAL_BINS = 4096
_SPANS = 1 << 13, 1 << 24
"""The least and the most elements that a group counts."""
_BAND = 2.0**-30
"""Weights this far below a histogram's `max_weight` still keep 49 bits."""


def histogram(
    device: Where,
    x: Operand,
    bins: int | ArrayLike = 10,
    range: tuple[float, float] | None = None,
    weights: Operand | None = None,
) -> tuple[NDArray[Any], NDArray[Any]]:
    """`np.histogram`: the counts and the edges, as NumPy arrays. `bins` is a count, or edges."""
    with flat_buffers(device, x, *([] if weights is None else [weights])) as buffers:
        values, weighting = buffers[0], None if weights is None else buffers[1]
        for buffer in buffers:
            require_real("histogram", buffer)
        edges = _edges(device, values, bins, range)
        finder = _finder(device, edges, equal=not np.ndim(bins))
        sums: NDArray[Any]
        if weighting is not None and weighting.dtype.kind == "f":
            sums = _float_sums(device, finder, values, weighting)
        else:
            sums = _integer_sums(device, finder, values, weighting)
    with np.errstate(over="ignore"):
        return sums if weighting is None else sums.astype(weighting.dtype), edges


def _edges(device: Where, values: ht.Buffer, bins: Any, limits: Any) -> NDArray[Any]:
    if isinstance(bins, str):
        raise ht.InputError(f"`bins` is {bins!r}. Give a count, or the edges.")
    try:
        needed = limits is None and len(values) and not np.ndim(bins)
        extremes = [extreme(device, values, op) for op in ("min", "max") if needed]
        sample = np.array(extremes, np.uint8 if values.dtype == bool else values.dtype)
        edges = np.histogram_bin_edges(sample, bins, limits)
    except (TypeError, ValueError, MemoryError) as error:
        raise ht.InputError(f"These `bins` and `range` make no histogram: {error}.") from None
    if len(edges) < 2 or np.isnan(edges).any():
        raise ht.InputError("A histogram needs at least two edges, and none that is NaN.")
    return edges


class _Finder(NamedTuple):
    edges: Array
    low: Number
    high: Number
    density: Real | None
    """Bins per unit, if they are equal."""

    def covers(self, x: Number) -> Any:
        x = self._comparable(x)
        return (self.low <= x) & (x <= self.high)

    def bin(self, x: Number) -> Integer:
        """The bin of a number that the edges cover."""
        x, last = self._comparable(x), len(self.edges) - 2
        if self.density is not None:
            guess = (np.float64(x) - self.low) * self.density
            nearest = min(int(nearest_integer(guess)), last)
            return nearest - int(x < self.edges[nearest])
        found, candidates = 0, last + 1
        while candidates > 1:
            half = candidates >> 1
            found += half if self.edges[found + half] <= x else 0
            candidates -= half
        return found

    def _comparable(self, x: Number) -> Number:
        return x if self.density is None else self.edges.dtype.type(x)


def _finder(device: Where, edges: NDArray[Any], *, equal: bool) -> _Finder:
    density = (len(edges) - 1) / (float(edges[-1]) - float(edges[0])) if equal else math.inf
    usable = density if density < math.inf else None
    return _Finder(device.array(edges), edges[0], edges[-1], usable)


def _integer_sums(
    device: Where, finder: _Finder, x: ht.Buffer, weights: ht.Buffer | None
) -> NDArray[np.int64]:
    sums = device.zeros(len(finder.edges) - 1, np.int64)
    if len(sums) > _LOCAL_BINS:
        device.launch(_add_element, len(x), finder, x, weights, sums)
    else:
        rows = -(-len(x) // (parallelism(device).groups * _ITEMS))
        span = int(np.clip(rows * _ITEMS, *_SPANS))
        groups = ht.groups(-(-len(x) // span), _ITEMS)
        device.launch(_add_span, groups, span, finder, x, weights, sums)
    return sums.numpy()


def _add_element(i: Integer, finder: _Finder, x: Array, weights: Array | None, sums: Array) -> None:
    if finder.covers(value := x[i]):
        ht.atomic.add(sums, finder.bin(value), 1 if weights is None else weights[i])


def _add_span(
    group: ht.Group, span: Integer, finder: _Finder, x: Array, weights: Array | None, sums: Array
) -> None:
    """Count in local memory first, where there is little contention."""
    own = group.local(_LOCAL_BINS, np.int32 if weights is None else np.int64, zeroed=False)
    start = group.index * np.int64(span)

    def clear(item: Integer, k: Integer) -> None:
        own[k] = 0

    def count(item: Integer, place: Integer) -> None:
        _add_element(start + place, finder, x, weights, own)

    def hand_in(item: Integer, k: Integer) -> None:
        if own[k]:
            ht.atomic.add(sums, k, own[k])

    spread(group, len(sums), clear)
    spread(group, np.minimum(span, len(x) - start), count)
    spread(group, len(sums), hand_in)


def _float_sums(
    device: Where, finder: _Finder, x: ht.Buffer, weights: ht.Buffer
) -> NDArray[np.float64]:
    """The weights are taken in bands of magnitude, so that large ones can't drown the small."""
    count = len(finder.edges) - 1
    sums, bins = np.zeros(count), Bins(count, 0, count)
    if not len(x):
        return sums
    top, special = device.reduce(_magnitude, len(x), weights, op="max")
    while top:
        band = Histograms(bins, max_weight=top, exact=False)
        partial = device.partial(
            _fill_band, len(x), finder, x, weights, top * _BAND, top, band, op="max"
        )
        with np.errstate(all="ignore"):
            sums += partial.histograms[0].sums[1:-1]
        top = partial.value
    if special:
        # Infinities and NaNs add up alike in any order.
        total = device.array(sums)
        device.launch(_add_special, len(x), finder, x, weights, total)
        return total.numpy()
    return sums


def _magnitude(i: Integer, weights: Array) -> tuple[Real, Any]:
    """That of a finite weight, and whether it is not one."""
    size = abs(np.float64(weights[i]))
    return size if size < math.inf else 0.0, not size < math.inf


def _fill_band(
    i: Integer, finder: _Finder, x: Array, weights: Array, floor: Real, top: Real, band: Any
) -> Real:
    """Returns the magnitude of a weight that is left for a later band."""
    weight = np.float64(weights[i])
    if (floor < abs(weight)) & (abs(weight) <= top) & finder.covers(x[i]):
        band.fill(np.int32(finder.bin(x[i])), weight=weight)
    return abs(weight) if abs(weight) <= floor else 0.0


def _add_special(i: Integer, finder: _Finder, x: Array, weights: Array, sums: Array) -> None:
    if rarely(not abs(weights[i]) < math.inf):
        _add_element(i, finder, x, weights, sums)
