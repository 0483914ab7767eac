"""A reduction along axes as a job: its cells, its stretches, and the units that pools deal out."""

import functools
import math
import operator
from collections.abc import Iterator
from typing import Any, NamedTuple

from hetero.errors import InputError
from hetero.language.arrays.engine import SHORT
from hetero.language.groups import Groups
from hetero.runtime.launching.spaces import ranges
from hetero.runtime.reductions.harness import BLOCK, STRANDS
from hetero.runtime.reductions.reduction import Reduction

_TILE = 256
"""So many neighbouring cells go into one unit, if the last axis of the space is kept."""
_MOST_CELLS = 1 << 22
"""In one chunk; it bounds the memory that their results take."""


def split(space: Any, axis: Any) -> tuple[tuple[range, ...], tuple[int, ...]] | None:
    """The axes of a space and the numbers of those to fold; or None if no array would be left."""
    try:
        return _split(space, axis)
    except TypeError:  # a list is no key
        return _split.__wrapped__(space, axis)


@functools.lru_cache(256, typed=True)
def _split(space: Any, axis: Any) -> tuple[tuple[range, ...], tuple[int, ...]] | None:
    if isinstance(space, Groups):
        return None
    folded = _folded_axes(axis, len(axes := ranges(space)))
    return (axes, folded) if len(folded) < len(axes) else None


def _folded_axes(axis: Any, ndim: int) -> tuple[int, ...]:
    """The numbers of the axes that `axis=` names, in rising order."""
    given = axis if isinstance(axis, tuple | list) else (axis,)
    if not all(hasattr(k, "__index__") and not isinstance(k, bool) for k in given):
        raise InputError(f"`axis` is an int or a tuple of ints, not {axis!r:.60}.")
    if outside := [k for k in given if not -ndim <= k < ndim]:
        raise InputError(
            f"The axis {outside[0]} is out of range for this space. "
            f"Give one from {-ndim} to {ndim - 1}."
        )
    found = sorted({operator.index(k) % ndim for k in given})
    if len(found) < len(given):
        raise InputError(f"In `axis={axis!r}`, an axis is repeated. Name each once.")
    return tuple(found)


def power_of_two(least: int) -> int:
    return 1 << max(least - 1, 0).bit_length()


class Patch(NamedTuple):
    """Some stretches of some cells' lines: all of them, or one subtree."""

    cells: range
    stretches: range


class Along(NamedTuple):
    """What `reduce` was asked for. Only the space and the axes have been checked."""

    kernel: Any
    space: tuple[range, ...]
    folded: tuple[int, ...]
    arguments: tuple[Any, ...]
    op: Any
    identity: Any

    def lines(self, out: Any = None) -> "AxisReduction":
        return AxisReduction(self, out)


class AxisReduction(Reduction):
    """A unit is one stretch of each cell of a tile. They go tile by tile."""

    def __init__(self, along: Along, out: Any = None) -> None:
        """`out` is only to be checked, once the result's types are known."""
        kernel, space, folded, arguments, op, identity = along
        super().__init__(kernel, space, arguments, op, identity)
        self.out = out
        self.lengths, self.folded = tuple(map(len, self.space)), folded
        self.kept = tuple(k for k in range(len(self.space)) if k not in folded)
        self.shape = tuple(self.lengths[k] for k in self.kept)
        self.outer = tuple(self.lengths[k] for k in folded[:-1])
        self.length = self.lengths[folded[-1]] if folded else 1
        """Those of the folded axes before the last, and that of the last."""
        self.strands = 1 if self.length <= SHORT else min(STRANDS, power_of_two(self.length))
        blocks, rows = -(-self.length // BLOCK), math.prod(self.outer)
        self.per_row = power_of_two(blocks) if self.outer else blocks
        """Empty stretches make each row a subtree of its own."""
        self.cells, self.stretches = math.prod(self.shape), rows * self.per_row * bool(blocks)
        if not self.stretches and self.op in ("min", "max"):
            raise InputError(f"An empty axis has no {self.op}. Test for that beforehand.")

        self.tile = _TILE if self.kept[-1] == len(self.space) - 1 else 1
        self.unit = min(self.tile, self.cells) * min(self.length, BLOCK)
        self.units = range(-(-self.cells // self.tile) * self.stretches)
        self.blocks_per_unit = 1
        self.largest_chunk = max(1, self.stretches) * (_MOST_CELLS // self.tile)
        self.terms = {"the axes": f"{folded} of {', '.join(map(repr, self.space))}"}

    @property
    def along(self) -> Along:
        return Along(self.function, self.space, self.folded, self.arguments, self.op, self.identity)

    @property
    def whole(self) -> Patch:
        return Patch(range(self.cells), range(self.stretches))

    def stand_in(self) -> "AxisReduction":
        """For an empty space: one with a single index, by which to check the kernel."""
        ones = (range(1),) * len(self.space)
        return Along(self.function, ones, self.folded, (), "sum", None).lines()

    def patches(self, units: range) -> Iterator[tuple[range, Patch]]:
        """Some units, cut into runs of whole tiles and into the largest subtrees of the others."""
        while units:
            tile, first = divmod(units.start, self.stretches)
            tiles, count = len(units) // self.stretches, self.stretches
            if first or not tiles:
                tiles, rest = 1, self.stretches - first
                count = rest if rest <= len(units) else 1 << len(units).bit_length() - 1
                count = min(count, first & -first or count)
            cells = range(self.cells)[tile * self.tile : (tile + tiles) * self.tile]
            yield units[: tiles * count], Patch(cells, range(first, first + count))
            units = units[tiles * count :]

    def indices_in(self, units: range) -> int:
        return self._indices_before(units.stop) - self._indices_before(units.start)

    def _indices_before(self, unit: int) -> int:
        tile, stretch = divmod(unit, self.stretches)
        row, block = divmod(stretch, self.per_row)
        low, high = (min(self.cells, k * self.tile) for k in (tile, tile + 1))
        along = row * self.length + min(self.length, block * BLOCK)
        return low * (self.count // self.cells) + (high - low) * along
