"""Histograms that a kernel fills while it is reduced; `filling` is its side."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hetero.errors import InputError, KernelOverflowError
from hetero.language.trees import leaves
from hetero.runtime.collecting import filling
from hetero.runtime.collecting.collectors import Collector, Tally, fetched
from hetero.runtime.collecting.filling import DIGIT_BITS, Binning, Ruler, Scale, Tables
from hetero.runtime.launching.launcher import Launcher

_MAX_WORDS = 1 << 26
_MAX_OWN_WORDS = 1 << 27
"""In the tables of all groups together, of which only those that get work are ever touched."""
_SHARED_WORDS = 1 << 22
_MAX_COPIES = 256
"""On a GPU a table is copied until it reaches either of these, and so stays in the cache."""
_MAX_SCRATCH_CELLS = 4096
"""For each histogram, on a GPU. More would take longer to empty than a block takes to fill them."""
_LEAST_EXPONENT = -1022


@dataclass(frozen=True)
class Bins:
    """`count` equal bins from `low` to `high`. As in NumPy, the last one includes `high`."""

    count: int
    low: float
    high: float

    def __post_init__(self) -> None:
        try:
            count, low, high = operator.index(self.count), float(self.low), float(self.high)
        except (TypeError, ValueError, OverflowError):
            raise InputError(f"{self} is wrong. Give an int and two real numbers.") from None
        vars(self).update(count=count, low=low, high=high)
        if not 1 <= count <= _MAX_WORDS:
            raise InputError(f"{self} is wrong. Give from 1 to {_MAX_WORDS:,} bins.")
        least_width = max(4 * math.ulp(max(abs(low), abs(high))), 2.0**_LEAST_EXPONENT)
        if not least_width <= (high - low) / count < math.inf:
            raise InputError(
                f"{self} has no distinct edges. Give a finite range with `low` well below `high`."
            )

    @property
    def edges(self) -> NDArray[np.float64]:
        return np.linspace(self.low, self.high, self.count + 1)


class Histogram(NamedTuple):
    """A filled histogram.

    Each axis of `sums` and `squares` has a bin for underflow first, and one for overflow and NaN
    last. With a tuple of weights, an axis for those comes before the others.
    """

    edges: tuple[NDArray[np.float64], ...]
    sums: NDArray[Any]
    """The sums of the weights; without weights, int64 counts."""
    squares: NDArray[Any]
    """The sums of the squared weights."""


@dataclass(frozen=True, init=False)
class Histograms(Collector):
    """An argument of `partial`: histograms that one `fill` adds to, all with the same weights.

    Each shape is a `Bins`, or a tuple of them. `max_weight` bounds the weights' magnitudes, and
    sets the scale of the sums. It is a tuple if the weights are, and None if there are none.
    """

    shapes: tuple[tuple[Bins, ...], ...]
    max_weight: float | tuple[float, ...] | None
    role = "histograms"

    def __init__(self, *shapes: Bins | tuple[Bins, ...], max_weight: Any = None) -> None:
        axes = tuple(leaves(shape) for shape in shapes)
        if not (axes and all(axes) and all(isinstance(x, Bins) for x in leaves(axes))):
            raise InputError("Give each histogram as an `ht.Bins`, or as a tuple of them.")
        vars(self).update(shapes=axes, max_weight=_checked_limits(max_weight))
        if math.prod(self._table_shape) > _MAX_WORDS:
            raise InputError(
                f"These histograms have {self._table_shape[0]:,} bins, overflow bins included. "
                f"Keep them to {_MAX_WORDS // self._table_shape[1]:,}."
            )

    def gatherer(self, device: Launcher, groups: int) -> _Gatherer:
        return _Gatherer(self, device, groups)

    def empty(self) -> Tally:
        return (np.zeros((2, *self._table_shape), np.int64),)

    def merged(self, left: Tally, right: Tally) -> Tally:
        (a,), (b,) = left, right
        total, wrapped = a + b, filling.wraps(a[0], b[0])
        total[1][wrapped] += np.sign(b[0][wrapped])
        return (total,)

    def results(self, tally: Tally) -> Iterator[Histogram]:
        sums, squares = self._moments(*tally[0])
        for axes, first in zip(self.shapes, self._firsts, strict=False):
            shape = [axis.count + 2 for axis in axes]
            cells = slice(first, first + math.prod(shape))
            parts = (x[..., cells].reshape(*x.shape[:-1], *shape).copy() for x in (sums, squares))
            yield Histogram(tuple(axis.edges for axis in axes), *parts)

    def _moments(self, low: NDArray[Any], high: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """The sums and the sums of squares, each [weight, cell] or just [cell]."""
        if self.max_weight is None:
            return low[:, 0], low[:, 0]
        digits = (high * 2.0**64 + low).T
        values = digits[0::2] + np.ldexp(digits[1::2], -DIGIT_BITS)
        exponents = np.array([_exponent(limit) for limit in self._limits])[:, None]
        with np.errstate(over="ignore", under="ignore"):
            sums = np.ldexp(values[0::2], exponents - DIGIT_BITS)
            squares = np.ldexp(values[1::2], 2 * exponents - DIGIT_BITS)
        return (sums, squares) if isinstance(self.max_weight, tuple) else (sums[0], squares[0])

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
            Binning(float(first), tuple(map(_ruler, axes)))
            for axes, first in zip(histograms.shapes, histograms._firsts, strict=False)
        )
        self.sink = Tables(
            binnings,
            len(binnings),
            tuple(Scale(limit, 2.0 ** -_exponent(limit)) for limit in self._limits),
            device.zeros((copies, 2, cells, words), np.int64),
            own,
            common,
            stretch,
            device.zeros(len(self._limits), np.uint64),
        )

    def tally_so_far(self) -> Callable[[], Tally]:
        shared = self.sink.shared
        total = self._device.empty(shared.shape[1:], np.int64)
        flat = shared.reshape(len(shared), 2, -1), total.reshape(2, -1)
        self._device.launch(filling.take_total, total.size // 2, *flat)
        words, excess = fetched(total), fetched(self.sink.excess)

        def tally() -> Tally:
            for weight, limit in zip(excess.view(np.float64), self._limits, strict=True):
                if weight:
                    raise KernelOverflowError(
                        f"A histogram was filled with a weight of magnitude {weight}, and its "
                        f"`max_weight` is {limit}. Raise that, and keep the weights finite."
                    )
            return (words,)

        return tally


def _ruler(bins: Bins) -> Ruler:
    span = bins.high - bins.low
    return Ruler(float(bins.count), bins.low, bins.high, span / bins.count, bins.count / span)


def _exponent(limit: float) -> int:
    """That of the least power of two above `limit`."""
    return max(math.frexp(limit)[1], _LEAST_EXPONENT)


def _checked_limits(max_weight: Any) -> float | tuple[float, ...] | None:
    if max_weight is None:
        return None
    try:
        limits = tuple(map(float, leaves(max_weight)))
    except (TypeError, ValueError, OverflowError):
        limits = ()
    if not limits or not all(0 <= limit < math.inf for limit in limits):
        raise InputError(
            f"`max_weight` is {max_weight!r}. Give a finite number from 0 up, or a tuple of them."
        )
    return limits if isinstance(max_weight, tuple | list) else limits[0]
