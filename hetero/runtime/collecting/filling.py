"""How a kernel fills histograms, in the kernel language.

A weight and its square each become two signed digits of `DIGIT_BITS`. The digits of all the weights
lie side by side in the *words* of a cell, and integers add up alike in any order.

A fill only notes its cells and weights in local memory. After each round of indices the notes are
added with neighbouring items on neighbouring words: on a CPU that is one vector addition for each
cell, and on a GPU a run of atomics that coalesce.

They go to a *scratch* table, which is emptied into the 128-bit sums before a word can overflow. So
no addition needs to look at what it made. Only a table that is too large for that has no scratch.

The digits hold a weight and its square exactly, unless the weight is far below its limit. Such a
one goes straight to a *band* of a second table. Each band is worth 2 ** -BAND_BITS of the last.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hetero.language import atomic
from hetero.language.groups import Group
from hetero.language.kernel import built_in, static
from hetero.language.mathlib.floats import power_of_two, rarely
from hetero.language.trees import leaves
from hetero.language.types import Array, Function, Integer, Real
from hetero.runtime.reductions.harness import BLOCK, STRANDS

built_in(globals())

DIGIT_BITS = 40
BLOCKS_IN_A_WORD = 2 ** (62 - DIGIT_BITS) // BLOCK
"""The digits of so many blocks of indices add up within an int64."""
WORDS_PER_WEIGHT = 4
"""The weight's high and low digit, then its square's."""

BAND_BITS = 2 * DIGIT_BITS - 53
NEGLIGIBLE = -1140
"""Even 2⁶⁴ squares below this power of two add up to less than a float64 can hold."""

_SHALLOW = 2.0 ** -(BAND_BITS // 2)
_DIGIT = 2.0**DIGIT_BITS
_ROUNDER = np.float64(1.5 * 2.0**52)
_ROUNDER_BITS = _ROUNDER.view(np.int64)
_NO_NOTE = -1
_FEW_WEIGHTS = 12
"""Among so many, selects find a word's weight sooner than a gather does."""


class Ruler(NamedTuple):
    """Equal bins. It counts in floats, which CPUs have more vector instructions for."""

    bins: Real
    low: Real
    high: Real
    width: Real
    density: Real

    def place(self, x: Real) -> Real:
        """The bin of x, from 1; 0 below the first, and `bins + 1` above the last or for NaN."""
        wide = np.float64(x)
        nearest = np.rint((wide - self.low) * self.density)
        nearest = min(max(nearest, 0.0), self.bins - 1.0)
        x = x if isinstance(x, np.float32) else wide  # NumPy rounds the edges to the points' type
        place = nearest if x < type(x)(nearest * self.width + self.low) else nearest + 1.0
        return place if x <= type(x)(self.high) else self.bins + 1.0


class UnevenRuler(NamedTuple):
    """Bins of any widths."""

    bins: Real
    high: Real
    lows: Array
    """The lower edges, in a table whose length is a power of two above their number."""

    def place(self, x: Real) -> Real:
        """As `Ruler.place`, by a bisection that takes the same steps for every point."""
        wide, passed, step = np.float64(x), np.int64(0), len(self.lows) >> 1
        while step:
            passed += step if self.lows[passed + step - 1] <= wide else 0
            step >>= 1
        return np.float64(passed) if wide <= self.high else self.bins + 1.0


class Binning(NamedTuple):
    """One histogram, whose cells start at `first`."""

    first: Real
    rulers: tuple[Ruler | UnevenRuler, ...]

    def cell(self, point: Any) -> Integer:
        places = [ruler.place(x) for ruler, x in zip(self.rulers, leaves(point), strict=True)]
        cell = places[0]
        for ruler, place in zip(self.rulers[1:], places[1:], strict=True):
            cell = cell * (ruler.bins + 2.0) + place
        return np.int32(nearest_integer(self.first + cell))


class Scale(NamedTuple):
    limit: Real
    factor: Real
    """The power of two that brings `limit` below 1."""


class Tables(NamedTuple):
    """A set of histograms on a device."""

    binnings: tuple[Binning | None, ...]
    """None for those that are in `lines`."""
    lines: Array | None
    """[histogram]: its `first` and its one `Ruler`, if they are too many to be arguments."""
    count: Integer
    """The number of binnings, for loops that are not to be unrolled."""
    scales: tuple[Scale, ...]
    listed_scales: Array
    """[scale]: the same for a loop, each followed by the exponent of 1 / `factor`."""
    shared: Array
    """[copy, half, cell, word]: 128-bit sums, as in `add_wide`. Copies lessen contention."""
    own: Array | None
    """[group, cell, word]: the scratch, where a group is one thread."""
    common: Array | None
    """[copy, cell, word]: the scratch, where items are threads. Several groups use each copy."""
    stretch: Integer
    """How many blocks a group may add to its scratch before it has to empty that."""
    excess: Array
    """[side, scale]: the bits of the largest weight over the limit, and below the last band."""
    bands: Array | None
    """[band, half, cell, word]: more 128-bit sums. None if small weights are simply rounded."""

    def binning(self, number: int) -> Binning:
        if (own := self.binnings[number]) is not None:
            return own
        lines: Array = self.lines
        first, *ruler = [lines[number, k] for k in range(6)]
        return Binning(first, (Ruler(*ruler),))

    def opened(self, group: Group) -> "Notes":
        cells = group.local((len(self.binnings), STRANDS), np.int32)
        weights = group.local((max(len(self.scales), 1), STRANDS), np.float64)
        for item in group._sweep(STRANDS):
            cells[0, item] = _NO_NOTE
        own = None if self.own is None else self.own[group.index]
        common = None if self.common is None else self.common[group.index % len(self.common)]
        shared = self.shared[group.index % len(self.shared)]
        return Notes(self, cells, weights, shared, own, common)


class Notes(NamedTuple):
    """A group's fills that are not yet added: at most one for each item."""

    tables: Tables
    cells: Array
    weights: Array
    shared: Array
    own: Array | None
    common: Array | None

    def stretch(self) -> Integer:
        return self.tables.stretch

    def view(self, item: Integer, key: Integer) -> "Filler":
        return Filler(self, item)

    def begin(self, group: Group) -> None:
        if self.own is not None:
            for cell in range(len(self.own)):
                for word in range(self.own.shape[1]):
                    self.own[cell, word] = 0

    def after_round(self, group: Group) -> None:
        if self.own is None:
            self._add_atomically(group)
        else:
            for item in range(STRANDS):
                if self.cells[0, item] != _NO_NOTE:
                    self._add_to_own(group, item)
        for item in group._sweep(STRANDS):
            self.cells[0, item] = _NO_NOTE

    def end(self, group: Group) -> None:
        if self.own is not None:
            for cell in range(len(self.own)):
                for word in range(self.shared.shape[2]):
                    add_wide(self.shared, [cell], word, self.own[cell, word])
        if self.common is not None:
            pitch = words(len(self.tables.scales))
            for thread in group._sweep(STRANDS):
                for position in range(thread, len(self.common) * pitch, STRANDS):
                    cell, word = divmod(position, pitch)
                    add_wide(
                        self.shared, [cell], word, atomic.exchange(self.common, (cell, word), 0)
                    )
            _barrier(group)

    def digit(self, item: Integer, word: Integer) -> Integer:
        """What an item's fill adds to one word of its cells."""
        if not self.tables.scales:
            return np.int64(1)
        if (count := len(self.tables.scales)) > _FEW_WEIGHTS:
            weight = self.weights[min(word // WORDS_PER_WEIGHT, count - 1), item]
        else:
            weight = self.weights[0, item]
            for k in range(1, count):
                other = self.weights[k, item]
                weight = other if word >= k * WORDS_PER_WEIGHT else weight
        scaled = (weight * weight if word & 2 else weight) * _DIGIT
        high = np.rint(scaled)
        return nearest_integer((scaled - high) * _DIGIT if word & 1 else high)

    def _noted(self, item: Integer) -> list[Integer]:
        return [self.cells[k, item] for k in range(len(self.tables.binnings))]

    def _add_to_own(self, group: Group, item: Integer) -> None:
        own: Array = self.own
        pitch = own_pitch(len(self.tables.scales))
        for word in range(pitch) if pitch <= WORDS_PER_WEIGHT else group._sweep(pitch):
            digit = self.digit(item, word)
            for cell in self._noted(item):
                own[cell, word] += digit

    def _add_atomically(self, group: Group) -> None:
        _barrier(group)
        for turn in range(self.shared.shape[2]):
            for thread in group._sweep(STRANDS):
                item, word = divmod(turn * STRANDS + thread, words(len(self.tables.scales)))
                if self.cells[0, item] != _NO_NOTE:
                    self._add_word(self._noted(item), word, self.digit(item, word))
        _barrier(group)

    def _add_word(self, cells: Sequence[Integer], word: Integer, digit: Integer) -> None:
        if self.common is None:
            add_wide(self.shared, cells, word, digit)
        elif digit != 0:
            for cell in cells:
                atomic.add(self.common, (cell, word), digit)


class Filler(NamedTuple):
    """What a kernel gets for an `ht.Histograms` argument."""

    notes: Notes
    item: Integer

    def fill(self, *points: Any, weight: Any = None) -> None:
        """Add to each histogram, at a number or at a tuple with one for each of its axes."""
        notes, item, tables = self.notes, self.item, self.notes.tables
        weights = [np.float64(x) for x in _checked(tables, points, weight)]
        if rarely(notes.cells[0, item] != _NO_NOTE):
            for word in range(notes.shared.shape[2]):
                digit = notes.digit(item, word)
                for k in range(tables.count):
                    add_wide(notes.shared, [notes.cells[k, item]], word, digit)
        for k, point in enumerate(points):
            notes.cells[k, item] = tables.binning(k).cell(point)
        unusual = np.False_
        for k, (scale, value) in enumerate(zip(tables.scales, weights, strict=True)):
            notes.weights[k, item] = value * scale.factor
            unusual |= ~(abs(value) <= scale.limit) | self._is_deep(value, scale.factor)
        if weights and rarely(unusual):
            for k, value in enumerate(weights):
                notes.weights[k, item] = value
            for k in range(len(tables.listed_scales)):  # one copy of this code serves them all
                self._note_with_care(k, notes.weights[k, item])

    def fill_together(self, *fills: tuple[Any, ...]) -> None:
        """Fills of one event, each its points and then its weight, such as counter-events.

        Those that share a bin are added up before they are squared, so the bin's error is right.
        """
        tables = self.notes.tables
        weights = [_checked(tables, fill[:-1], fill[-1]) for fill in fills]
        assert len(tables.scales) > 0, "fill_together needs weights, and so a max_weight"
        for number, _ in enumerate(tables.binnings):
            binning = tables.binning(number)
            cells = [binning.cell(fill[number]) for fill in fills]
            for first, cell in enumerate(cells):
                if all(cell != earlier for earlier in cells[:first]):
                    for k in range(len(tables.scales)):
                        later = zip(cells[first:], weights[first:], strict=True)
                        parts = [np.float64(w[k]) if at == cell else 0.0 for at, w in later]
                        self._add_checked(k, sum(parts), cell)

    def _add_checked(self, k: int, weight: Real, cell: Integer) -> None:
        tables = self.notes.tables
        if not abs(weight) <= tables.scales[k].limit:
            atomic.max(tables.excess, (0, k), abs(weight).view(np.uint64))
        elif weight != 0:
            self._add_directly(k, weight, 1, lambda _: cell)

    def _is_deep(self, weight: Real, factor: Real) -> Any:
        """Whether a weight belongs in the bands."""
        has_bands = self.notes.tables.bands is not None
        return has_bands and (abs(weight * factor) < _SHALLOW) & (weight != 0)

    def _note_with_care(self, k: Integer, weight: Real) -> None:
        tables = self.notes.tables
        limit, factor = tables.listed_scales[k, 0], tables.listed_scales[k, 1]
        if not abs(weight) <= limit:
            atomic.max(tables.excess, (0, k), abs(weight).view(np.uint64))
        self.notes.weights[k, self.item] = weight * factor
        if self._is_deep(weight, factor):
            self._add_directly(k, weight, tables.count, lambda n: self.notes.cells[n, self.item])
            self.notes.weights[k, self.item] = 0

    def _add_directly(self, k: Integer, weight: Real, count: Integer, cell: Function) -> None:
        """Add to the cells `cell(0)` and so on, in the band that suits the weight, if any."""
        tables = self.notes.tables
        fraction, exponent = math.frexp(weight)
        top = nearest_integer(tables.listed_scales[k, 2])
        for turn in range(2 * count):
            power = 1 + (turn & 1)
            drop = np.int32(power * (top - np.int64(exponent)))
            scaled, word = fraction * fraction if power == 2 else fraction, k * WORDS_PER_WEIGHT
            word += 2 * (power - 1)
            if tables.bands is None:
                _add_digits(self.notes.shared, cell(turn >> 1), word, scaled, min(drop, 200))
                continue
            band, shift = divmod(drop, BAND_BITS)
            if band < len(tables.bands):
                _add_digits(tables.bands[band], cell(turn >> 1), word, scaled, shift)
            elif power * np.int64(exponent) > NEGLIGIBLE:
                atomic.max(tables.excess, (1, k), abs(weight).view(np.uint64))


def _add_digits(sums: Array, cell: Integer, word: Integer, fraction: Real, shift: Integer) -> None:
    """Add fraction × 2 ** -shift to a word and the next."""
    scaled = fraction * power_of_two(np.float64(DIGIT_BITS - shift))
    high = np.rint(scaled)
    add_wide(sums, [cell], word, nearest_integer(high))
    add_wide(sums, [cell], word + 1, nearest_integer((scaled - high) * _DIGIT))


@static
def _checked(tables: Tables, points: tuple[Any, ...], weight: Any) -> tuple[Any, ...]:
    """The weights of a fill that has the right form."""
    wanted = [1 if x is None else len(x.rulers) for x in tables.binnings]
    given = [len(leaves(x)) for x in points]
    if wanted != given:
        raise TypeError(
            "`fill` takes a number, or a tuple of them, for each histogram. "
            f"Theirs have {wanted} axes, and the arguments {given}"
        )
    weights = () if weight is None else leaves(weight)
    if len(weights) != len(tables.scales):
        raise TypeError(
            "Each number in a fill's `weight=` needs a bound in the histograms' `max_weight=`. "
            f"The fill has {len(weights)}, and the histograms have {len(tables.scales)}"
        )
    return weights


@static
def words(weights: int) -> int:
    """The words in a cell. Without weights, there is just a count."""
    return max(1, WORDS_PER_WEIGHT * weights)


@static
def own_pitch(weights: int) -> int:
    """The words in a cell of a group's own table, which has room for whole vectors."""
    return words(weights) if weights <= 2 else -(-words(weights) // 16) * 16


def nearest_integer(x: Real) -> Integer:
    """For a float64 below 2⁵¹. An addition leaves it in the low bits: AVX2 has no conversion."""
    return (x + _ROUNDER).view(np.int64) - _ROUNDER_BITS


def add_wide(sums: Array, cells: Sequence[Integer], word: Integer, addend: Integer) -> None:
    """Add to one word of some cells. Each holds sums[0] + 2⁶⁴ sums[1], both halves signed."""
    if addend != 0:
        # All the atomics start before any result is looked at, so a GPU waits for them once.
        olds = [atomic.add(sums, (0, cell, word), addend) for cell in cells]
        for cell, old in zip(cells, olds, strict=True):
            if rarely(wraps(old, addend)):
                atomic.add(sums, (1, cell, word), 1 if addend > 0 else -1)


def wraps(a: Any, b: Any) -> Any:
    """Whether a + b leaves int64, for numbers or for NumPy's arrays."""
    return ((a + b) ^ a) & ((a + b) ^ b) < 0


def take_total(i: Integer, copies: Array, total: Array) -> None:
    """A kernel that sums the copies of one word into `total`, and clears them."""
    low, high = np.int64(0), np.int64(0)
    for copy in copies:
        high += copy[1, i] + (1 if copy[0, i] > 0 else -1) * wraps(low, copy[0, i])
        low += copy[0, i]
        copy[0, i] = copy[1, i] = 0
    total[0, i], total[1, i] = low, high


def clear(i: Integer, words: Array) -> None:
    words[i] = 0


def _barrier(group: Group) -> None:
    for _ in group._sweep(STRANDS, barrier=True):
        pass
