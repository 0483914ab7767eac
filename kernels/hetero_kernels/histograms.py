"""The histogram of an array."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

import hetero as ht
from hetero.language.mathlib.floats import rarely
from hetero.language.types import Array, Integer, Number, Real
from hetero.runtime.collecting.filling import nearest_integer
from hetero_kernels.operands import Operand, Where, flat_buffers, parallelism, require_real, spread
from hetero_kernels.reductions import extreme

_ITEMS = 256
_LOCAL_CELLS = 4096
_COPIED_CELLS = 1 << 14
_SPANS = 1 << 13, 1 << 24
"""The least and the most elements that a group counts."""
_DIGITS, _DIGIT_BITS = 3, 28
_BAND_BITS = _DIGITS * _DIGIT_BITS - 53
"""The digits hold every bit of a weight that is within so many of the largest."""
_MOST_ADDENDS = 1 << 62 - _DIGIT_BITS
_BIAS, _SPECIAL = 1023, 2047
"""The exponent fields of 1.0, and of infinity and NaN."""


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
            sums = _sums(device, finder, values, _Counts(weighting))[:, 0]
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
    width: Real | None
    """That of a bin, if the edges follow from it to the bit. That spares looking them up."""

    def covers(self, x: Number) -> Any:
        x = self._comparable(x)
        return (self.low <= x) & (x <= self.high)

    def bin(self, x: Number) -> Integer:
        """The bin of a number that the edges cover; for any other, some bin."""
        x, last = self._comparable(x), np.int64(len(self.edges)) - 2
        if self.density is not None:
            guess = (np.float64(x) - self.low) * self.density
            nearest = np.rint(min(guess, np.float64(last)) if guess > 0 else np.float64(0))
            if self.width is None:
                edge = self.edges[nearest_integer(nearest)]
            else:
                edge = self.edges.dtype.type(nearest * self.width + self.low)
            return nearest_integer(max(nearest - 1, 0.0) if x < edge else nearest)
        found, candidates = np.int64(0), last + 1
        while candidates > 1:
            half = candidates >> 1
            found += half if self.edges[found + half] <= x else 0
            candidates -= half
        return found

    def _comparable(self, x: Number) -> Number:
        return x if self.density is None else self.edges.dtype.type(x)


def _finder(device: Where, edges: NDArray[Any], *, equal: bool) -> _Finder:
    density = (len(edges) - 1) / (float(edges[-1]) - float(edges[0])) if equal else math.inf
    if density == math.inf:
        return _Finder(device.array(edges), edges[0], edges[-1], None, None)
    width = (float(edges[-1]) - float(edges[0])) / (len(edges) - 1)
    with np.errstate(all="ignore"):
        computed = (np.arange(len(edges) - 1) * width + edges[0]).astype(edges.dtype)
    regular = width if (computed == edges[:-1]).all() else None
    return _Finder(device.array(edges), edges[0], edges[-1], density, regular)


def _sums(
    device: Where, finder: _Finder, x: ht.Buffer, addends: Any, words: int = 1
) -> NDArray[np.int64]:
    """For each bin, the sums of the `words` integers that `addends.at` gives for each element."""
    bins, (threads_are_items, groups) = len(finder.edges) - 1, parallelism(device)
    is_local = bins * words <= _LOCAL_CELLS and (words == 1 or not threads_are_items)
    copies = (
        int(np.clip(_COPIED_CELLS // bins, 1, 256)) if threads_are_items and not is_local else 1
    )
    sums = device.zeros((copies, bins * words), np.int64)
    if is_local:
        span = min(max(-(-len(x) // (groups * _ITEMS)) * _ITEMS, _SPANS[0]), _SPANS[1])
        add_span = _add_span_together if threads_are_items else _add_span_alone
        space = ht.groups(-(-len(x) // span), _ITEMS)
        device.launch(add_span, space, np.int64(span), finder, x, addends, sums)
    else:
        device.launch(_add_to_copy, len(x), finder, x, addends, sums)
    if copies > 1:
        totals = device.empty(bins * words, np.int64)
        device.launch(_add_copies, len(totals), sums, totals)
        sums = totals
    return sums.numpy().reshape(bins, words)


class _Counts(NamedTuple):
    weights: Array | None

    def at(self, i: Integer) -> tuple[Integer, ...]:
        return (np.int32(1) if self.weights is None else np.int64(self.weights[i]),)


class _Digits(NamedTuple):
    """The weights of one band of magnitudes, exactly, in fixed point."""

    weights: Array
    floor: Real
    top: Real
    factors: tuple[Real, Real]
    """Their product, which may be beyond float64, brings `top` within one digit."""

    def at(self, i: Integer) -> tuple[Integer, ...]:
        weight = np.float64(self.weights[i])
        is_inside = (self.floor < abs(weight)) & (abs(weight) <= self.top)
        rest = (weight if is_inside else 0.0) * self.factors[0] * self.factors[1]
        digits: tuple[Integer, ...] = ()
        for _ in range(_DIGITS):
            digits += (nearest_integer(rest),)
            rest = (rest - np.rint(rest)) * 2.0**_DIGIT_BITS
        return digits


def _add_element(i: Integer, finder: _Finder, x: Array, addends: Any, sums: Array) -> None:
    if finder.covers(value := x[i]):
        words, found = addends.at(i), np.int64(finder.bin(value))
        for k, word in enumerate(words):
            if word:
                ht.atomic.add(sums, found * len(words) + k, word)


def _add_to_copy(i: Integer, finder: _Finder, x: Array, addends: Any, sums: Array) -> None:
    """Copies of the table lessen contention."""
    _add_element(i, finder, x, addends, sums[np.uint32(i & 255) % np.uint32(len(sums))])


def _add_copies(cell: Integer, sums: Array, totals: Array) -> None:
    totals[cell] = sums[:, cell].sum()


def _add_span_together(
    group: ht.Group, span: Integer, finder: _Finder, x: Array, addends: Any, sums: Array
) -> None:
    """Count in local memory first, where there is little contention."""
    own = group.local(_LOCAL_CELLS, np.int32 if addends.weights is None else np.int64)
    start = group.index * span

    def count(item: Integer, place: Integer) -> None:
        _add_element(start + place, finder, x, addends, own)

    spread(group, np.minimum(span, len(x) - start), count)
    _hand_in(group, own, sums)


def _add_span_alone(
    group: ht.Group, span: Integer, finder: _Finder, x: Array, addends: Any, sums: Array
) -> None:
    """Where one thread runs a group, vectors find the bins, and a plain loop adds to them."""
    own, words = group.local(_LOCAL_CELLS, np.int64), len(addends.at(0))
    cells = group.local(_ITEMS, np.uint32, zeroed=False)
    noted = group.local((words, _ITEMS), np.int64, zeroed=False)
    for start in range(group.index * span, min((group.index + 1) * span, len(x)), _ITEMS):
        count = np.minimum(len(x) - np.int64(start), _ITEMS)
        for item in group._sweep(count):
            is_covered = finder.covers(value := x[i := np.int64(start) + item])
            found = finder.bin(value)
            cells[item] = np.uint32(np.int64(found) * words)
            for k, word in enumerate(addends.at(i)):
                noted[k, item] = word if is_covered else 0
        for item in range(count):
            for k in range(words):
                own[(cells[item] + k) & (_LOCAL_CELLS - 1)] += noted[k, item]
    _hand_in(group, own, sums)


def _hand_in(group: ht.Group, own: Array, sums: Array) -> None:
    def add(item: Integer, k: Integer) -> None:
        if own[k]:
            ht.atomic.add(sums, (0, k), own[k])

    spread(group, sums.shape[1], add)


def _float_sums(
    device: Where, finder: _Finder, x: ht.Buffer, weights: ht.Buffer
) -> NDArray[np.float64]:
    """The weights are taken in bands of magnitude, so that large ones can't drown the small."""
    sums = np.zeros(len(finder.edges) - 1)
    if not len(x):
        return sums
    top, least = map(int, device.reduce(_exponents, len(x), weights, _SPECIAL, op="max"))
    if has_special := top == _SPECIAL:
        top = _highest(device, weights, _SPECIAL - 1)
    while top:
        shift, bottom = _DIGIT_BITS - (top - _BIAS + 1), top - _BAND_BITS
        factors = 2.0 ** (shift // 2), 2.0 ** (shift - shift // 2)
        for start in range(0, len(x), _MOST_ADDENDS):
            part = slice(start, start + _MOST_ADDENDS)
            points, own = (x, weights) if len(x) <= _MOST_ADDENDS else (x[part], weights[part])
            band = _Digits(own, _largest(bottom - 1), _largest(top), factors)
            digits = _sums(device, finder, points, band, _DIGITS)
            with np.errstate(all="ignore"):
                sums += np.ldexp(_as_floats(digits), -shift - 2 * _DIGIT_BITS)
        top = _highest(device, weights, bottom - 1) if -least < bottom else 0
    if has_special:
        # Infinities and NaNs add up alike in any order.
        total = device.array(sums)
        device.launch(_add_special, len(x), finder, x, weights, total)
        return total.numpy()
    return sums


def _highest(device: Where, weights: ht.Buffer, limit: int) -> int:
    return int(device.reduce(_exponents, len(weights), weights, limit, op="max")[0])


def _largest(exponent: int) -> float:
    """The largest float with that exponent field, or 0 if there is none."""
    return math.ldexp(2 - 2.0**-52, exponent - _BIAS) if exponent > 0 else 0.0


def _as_floats(digits: NDArray[np.int64]) -> NDArray[np.float64]:
    """In units of the last digit. Carrying comes first, so that nothing cancels after rounding."""
    high, middle, low = digits.T
    half = 1 << _DIGIT_BITS - 1
    middle = middle + (carry := (low + half) >> _DIGIT_BITS)
    low = low - (carry << _DIGIT_BITS)
    high = high + (carry := (middle + half) >> _DIGIT_BITS)
    low += (middle - (carry << _DIGIT_BITS)) << _DIGIT_BITS
    return np.asarray(high * 2.0 ** (2 * _DIGIT_BITS) + low)


def _exponents(i: Integer, weights: Array, limit: Integer) -> tuple[Integer, Integer]:
    """Their maxima tell the highest exponent field up to a limit, and the lowest; 0 has none."""
    size = abs(np.float64(weights[i]))
    field = max(np.int32(size.view(np.uint64) >> 52), np.int32(size > 0))
    return field if field <= np.int32(limit) else np.int32(0), -field if field else -np.int32(
        _SPECIAL
    )


def _add_special(i: Integer, finder: _Finder, x: Array, weights: Array, sums: Array) -> None:
    if rarely(not abs(weights[i]) < math.inf) and finder.covers(x[i]):
        ht.atomic.add(sums, finder.bin(x[i]), weights[i])
