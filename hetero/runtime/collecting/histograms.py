"""Histograms that a kernel fills while it is reduced; `filling` is its side."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import reduce
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hetero.errors import InputError, KernelOverflowError
from hetero.host.floats import standard_floats
from hetero.language.trees import leaves
from hetero.runtime.collecting import filling
from hetero.runtime.collecting.bins import LEAST_EXPONENT, MAX_WORDS, Bins, Histogram, UnevenBins
from hetero.runtime.collecting.collectors import Collector, Tally, fetched
from hetero.runtime.collecting.filling import BAND_BITS, DIGIT_BITS, Binning, Ruler, Scale, Tables
from hetero.runtime.launching.launcher import Launcher

_MAX_OWN_WORDS = 1 << 27
"""In the tables of all groups together, of which only those that get work are ever touched."""
_SHARED_WORDS = 1 << 22
_MAX_COPIES = 256
"""On a GPU a table is copied until it reaches either of these, and so stays in the cache."""
_MAX_SCRATCH_CELLS = 4096
"""For each histogram, on a GPU. More would take longer to empty than a block takes to fill them."""
_MOST_AS_ARGUMENTS = 24
"""Histograms, of which each takes six or more of the numbers that a launch may pass."""
_UNBOUNDED = 2.0**64
"""The limit of the weights if `max_weight` is infinite."""
_FEW_BANDS, _BAND_WORDS, _MOST_BAND_WORDS = 12, 1 << 19, 1 << 24
"""A table gets all the bands that fit in the first size, and a few if they fit in the second."""


@dataclass(frozen=True, init=False)
class Histograms(Collector):
    """An argument of `partial`: histograms that one `fill` adds to, all with the same weights.

    Each shape is a `Bins`, or a tuple of them. `max_weight` bounds the weights' magnitudes. It is a
    tuple if the weights are, and None if there are none. Unless `exact`, a weight is rounded to
    2⁻⁸⁰ of that bound, which is faster for those that are far below it.
    """

    shapes: tuple[tuple[Bins, ...], ...]
    max_weight: float | tuple[float, ...] | None
    exact: bool = field(repr=False)  # stored results are known by the `repr`
    role = "histograms"

    def __init__(
        self, *shapes: Bins | tuple[Bins, ...], max_weight: Any = None, exact: bool = True
    ) -> None:
        axes = tuple(leaves(shape) for shape in shapes)
        if not (axes and all(axes) and all(isinstance(x, Bins) for x in leaves(axes))):
            raise InputError("Give each histogram as an `ht.Bins`, or as a tuple of them.")
        vars(self).update(
            shapes=axes, max_weight=_checked_limits(max_weight, exact), exact=bool(exact)
        )
        if math.prod(self._table_shape) > MAX_WORDS:
            raise InputError(
                f"These histograms have {self._table_shape[0]:,} bins, overflow bins included. "
                f"Keep them to {MAX_WORDS // self._table_shape[1]:,}."
            )

    def gatherer(self, device: Launcher, groups: int) -> _Gatherer:
        return _Gatherer(self, device, groups)

    def empty(self) -> Tally:
        """A tally has two halves for each band, down to the last that holds anything."""
        return (np.zeros((0, *self._table_shape), np.int64),)

    def merged(self, left: Tally, right: Tally) -> Tally:
        return (_added(*left, *right),)

    def results(self, tally: Tally) -> Iterator[Histogram]:
        sums, squares = self._moments(*tally)
        for axes, first in zip(self.shapes, self._firsts, strict=False):
            shape = [axis.count + 2 for axis in axes]
            cells = slice(first, first + math.prod(shape))
            parts = (x[..., cells].reshape(*x.shape[:-1], *shape).copy() for x in (sums, squares))
            yield Histogram(tuple(axis.edges for axis in axes), *parts)

    def _moments(self, halves: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """The sums and the sums of squares, each [weight, cell] or just [cell]."""
        if self.max_weight is None:
            counts = halves[0, :, 0] if len(halves) else np.zeros(halves.shape[1], np.int64)
            return counts, counts
        exponents = np.array([[k * _exponent(x)] for x in self._limits for k in (1, 2)])
        moments = np.zeros((len(exponents), halves.shape[1]))
        for band in reversed(range(len(halves) // 2)):
            digits = (halves[2 * band + 1] * 2.0**64 + halves[2 * band]).T
            values = digits[0::2] + np.ldexp(digits[1::2], -DIGIT_BITS)
            with np.errstate(all="ignore"), standard_floats():
                moments += np.ldexp(values, exponents - DIGIT_BITS - band * BAND_BITS)
        sums, squares = moments[0::2], moments[1::2]
        return (sums, squares) if isinstance(self.max_weight, tuple) else (sums[0], squares[0])

    @property
    def _bands(self) -> int:
        """How many a device keeps for the weights that are far below their limit."""
        if not (self.exact and self._limits):
            return 0
        top, size = max(map(_exponent, self._limits)), math.prod(self._table_shape)
        needed = (max(top, 2 * top) - filling.NEGLIGIBLE) // BAND_BITS + 1
        room = max(_BAND_WORDS // size, min(_FEW_BANDS, _MOST_BAND_WORDS // size), 1)
        return min(needed, room)

    @property
    def _limits(self) -> tuple[float, ...]:
        return () if self.max_weight is None else leaves(self.max_weight)

    @property
    def _firsts(self) -> list[int]:
        """Where the cells of each histogram start, and where the last one's end."""
        sizes = (math.prod(axis.count + 2 for axis in axes) for axes in self.shapes)
        return list(accumulate(sizes, initial=0))

    @property
    def _table_shape(self) -> tuple[int, int]:
        return self._firsts[-1], filling.words(len(self._limits))


class _Gatherer:
    def __init__(self, histograms: Histograms, device: Launcher, groups: int) -> None:
        self._device, self._limits = device, histograms._limits
        cells, words = histograms._table_shape
        own_shape = groups, cells, filling.own_pitch(len(self._limits))
        own, common, copies, stretch = None, None, 1, filling.BLOCKS_IN_A_WORD
        if device.stream.queue.target.work_items:
            copies = max(1, min(groups, _MAX_COPIES, _SHARED_WORDS // (cells * words)))
            sharers = -(-groups // copies)
            if sharers <= stretch and cells <= _MAX_SCRATCH_CELLS * len(histograms.shapes):
                common = device.zeros((copies, cells, words), np.int64)
                copies, stretch = 1, stretch // sharers
        elif math.prod(own_shape) <= _MAX_OWN_WORDS:
            own = device.empty(own_shape, np.int64)
        binnings = tuple(
            Binning(float(first), tuple(_ruler(axis, device) for axis in axes))
            for axes, first in zip(histograms.shapes, histograms._firsts, strict=False)
        )
        scales = tuple(Scale(x, 2.0 ** -_exponent(x)) for x in self._limits)
        self.sink = Tables(
            *_with_lines(binnings, device),
            len(binnings),
            scales,
            device.array(np.reshape([(*x, _exponent(x.limit)) for x in scales], (-1, 3))),
            device.zeros((copies, 2, cells, words), np.int64),
            own,
            common,
            stretch,
            device.zeros((2, len(self._limits)), np.uint64),
            device.zeros((bands, 2, cells, words), np.int64)
            if (bands := histograms._bands)
            else None,
        )

    def tally_so_far(self) -> Callable[[], Tally]:
        shared, bands = self.sink.shared, self.sink.bands
        total = self._device.empty(shared.shape[1:], np.int64)
        flat = shared.reshape(len(shared), 2, -1), total.reshape(2, -1)
        self._device.launch(filling.take_total, total.size // 2, *flat)
        tables, excess = [fetched(total)], fetched(self.sink.excess)
        if bands is not None:
            tables.append(fetched(bands).reshape(-1, *total.shape[1:]))
            self._device.launch(filling.clear, bands.size, bands.reshape(-1))

        def tally() -> Tally:
            for (large, small), limit in zip(excess.view(np.float64).T, self._limits, strict=True):
                _require_within(large, small, limit)
            return (reduce(_added, map(_trimmed, tables)),)

        return tally


def _require_within(large: float, small: float, limit: float) -> None:
    if large:
        raise KernelOverflowError(
            f"A histogram was filled with a weight of magnitude {large}, and its "
            f"`max_weight` is {limit}. Raise that, and keep the weights finite."
        )
    if small:
        raise KernelOverflowError(
            f"A histogram was filled with a weight of magnitude {small}, which with so many bins "
            f"is too far below its `max_weight` of {limit} to be kept. Lower that, use fewer bins, "
            "or pass `exact=False` to round such weights away."
        )


def _trimmed(halves: NDArray[Any]) -> NDArray[Any]:
    used = np.flatnonzero(halves.any(axis=(1, 2)))
    return halves[: (used[-1] | 1) + 1 if len(used) else 0]


def _added(a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
    """The sum of two tallies' 128-bit integers."""
    total, b = (a.copy(), b) if len(a) >= len(b) else (b.copy(), a)
    shared = total[: len(b)]
    carries = filling.wraps(shared[0::2], b[0::2]) * np.sign(b[0::2])
    shared += b
    shared[1::2] += carries
    return total


def _with_lines(
    binnings: tuple[Binning, ...], device: Launcher
) -> tuple[tuple[Binning | None, ...], Any]:
    """If there are many histograms, those with one axis of equal bins go into an array."""
    if len(binnings) <= _MOST_AS_ARGUMENTS:
        return binnings, None
    lines, rest = np.zeros((len(binnings), 6)), list[Binning | None](binnings)
    for k, (first, (ruler, *others)) in enumerate(binnings):
        if isinstance(ruler, Ruler) and not others:
            lines[k], rest[k] = (first, *ruler), None
    return tuple(rest), device.array(lines)


def _ruler(bins: Bins, device: Launcher) -> Ruler | filling.UnevenRuler:
    if isinstance(bins, UnevenBins):
        # NaNs, which no point is above, fill the edges up to a power of two.
        edges = np.full(1 << bins.count.bit_length(), np.nan)
        edges[: bins.count] = bins.bounds[:-1]
        return filling.UnevenRuler(float(bins.count), bins.high, device.array(edges))
    span = bins.high - bins.low
    return Ruler(float(bins.count), bins.low, bins.high, span / bins.count, bins.count / span)


def _exponent(limit: float) -> int:
    """That of the least power of two above `limit`."""
    return max(math.frexp(limit)[1], LEAST_EXPONENT)


def _checked_limits(max_weight: Any, exact: bool) -> float | tuple[float, ...] | None:
    if max_weight is None:
        return None
    try:
        limits = tuple(map(float, leaves(max_weight)))
    except (TypeError, ValueError, OverflowError):
        limits = ()
    if not limits or not all(limit >= 0 for limit in limits):
        raise InputError(
            f"`max_weight` is {max_weight!r}. Give a number from 0 up, or a tuple of them."
        )
    if math.inf in limits and not exact:
        raise InputError(
            "With `exact=False`, weights are rounded to their bound. Give a finite one."
        )
    limits = tuple(_UNBOUNDED if limit == math.inf else limit for limit in limits)
    return limits if isinstance(max_weight, tuple | list) else limits[0]
