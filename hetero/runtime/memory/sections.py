"""The views of one array that tasks use, which of them overlap, and who used each last."""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import as_strided

Extents: TypeAlias = tuple[int, ...]
"""A view's offset, shape and strides, in elements."""

IN, OUT, INOUT = 1, 2, 3
"""How a task uses a section, as bits. OUT alone promises that every cell is written."""

_NOWHERE = np.zeros(1, np.uint8)
_MOST_WORK = 10_000
"""What NumPy may spend on proving two views apart. Beyond it they are taken to overlap."""


class Section:
    """One view. Its cells lie from `low` up to `high`, and are all of those if it is `dense`."""

    __slots__ = ("dense", "extents", "high", "low", "neighbours", "readers", "size", "writer")

    def __init__(self, extents: Extents) -> None:
        self.extents = extents
        self.size = math.prod(self.shape)
        self.low = self.high = extents[0]
        if self.size:
            for length, stride in zip(self.shape, self.strides, strict=True):
                if stride < 0:
                    self.low += (length - 1) * stride
                else:
                    self.high += (length - 1) * stride
            self.high += 1
        self.dense = self.size == self.high - self.low
        self.neighbours: set[Section] = set()
        """The sections that share a cell with it, and so itself unless it is empty."""
        self.writer: Any = None
        self.readers: list[Any] = []
        """Those since `writer`."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.extents[1 : 1 + len(self.extents) // 2]

    @property
    def strides(self) -> tuple[int, ...]:
        return self.extents[1 + len(self.extents) // 2 :]

    def covers(self, other: "Section") -> bool:
        """Whether it is plain to see that all the cells of `other` are in this section."""
        return self is other or (self.dense and self.low <= other.low and other.high <= self.high)

    def without(self, other: "Section") -> list["Section"]:
        """Sections that hold all the cells of this one which `other` lacks, and few others."""
        if other.covers(self) or other.extents == self.extents:
            return []
        if not (self.dense and other.dense and self.overlaps(other)):
            return [self]
        ends = (self.low, other.low), (other.high, self.high)
        return [Section((low, high - low, 1)) for low, high in ends if low < high]

    def overlaps(self, other: "Section") -> bool:
        if self.high <= other.low or other.high <= self.low:
            return False
        if self.dense and other.dense:
            return True
        if self._is_beside(other):
            return False
        try:
            patterns = self._pattern(self.low), other._pattern(self.low)
            return np.shares_memory(*patterns, max_work=_MOST_WORK)  # type: ignore[arg-type]
        except np.exceptions.TooHardError:
            return True

    def use(self, task: Any, mode: int) -> None:
        """Record a use, after the task's predecessors have been taken from the neighbours."""
        if mode == IN:
            self.readers.append(task)
        else:
            self.writer, self.readers = task, []

    def _is_beside(self, other: "Section") -> bool:
        """A quick proof for tiles of one matrix: within a row, their columns don't meet."""
        period = self.strides[0]
        if period <= 0 or other.strides[0] != period:
            return False
        gap = (other.low - self.low) % period
        mine, theirs = (x.high - x.low - (x.extents[1] - 1) * period for x in (self, other))
        return mine <= gap <= period - theirs

    def _pattern(self, origin: int) -> Any:
        """An array of bytes, never read, with a byte for each cell."""
        start = as_strided(_NOWHERE, (2,), (self.extents[0] - origin,))[1:]
        return as_strided(start, self.shape, self.strides)


@lru_cache(1024)
def repeats_cells(shape: tuple[int, ...], strides: tuple[int, ...], itemsize: int = 1) -> bool:
    """Whether a view may have some cell twice: its axes don't each step over the shorter ones."""
    reach = itemsize
    for stride, length in sorted(zip(map(abs, strides), shape, strict=True)):
        if length > 1 and stride < reach:
            return 0 not in shape
        reach += (length - 1) * stride
    return False


class Sections:
    """All the sections of one array.

    Each is filed by its first cell, on a grid whose step is the power of two above its span. So a
    new one is compared with the few nearby, however many there are.
    """

    def __init__(self) -> None:
        self.known: dict[Extents, Section] = {}
        self._grids: dict[int, dict[int, list[Section]]] = {}

    def find(self, extents: Extents) -> Section:
        section = self.known.get(extents)
        if section is None:
            section = self.known[extents] = Section(extents)
            self._file(section)
            for other in self._near(section):
                if section.overlaps(other):
                    section.neighbours.add(other)
                    other.neighbours.add(section)
        return section

    def keep_only(self, wanted: Callable[[Section], bool]) -> None:
        known, self.known, self._grids = self.known, {}, {}
        for extents, section in known.items():
            if wanted(section):
                self.known[extents] = section
                self._file(section)
            else:
                while section.neighbours:
                    section.neighbours.pop().neighbours.discard(section)

    def _file(self, section: Section) -> None:
        if section.size:
            level = (section.high - section.low - 1).bit_length()
            self._grids.setdefault(level, {}).setdefault(section.low >> level, []).append(section)

    def _near(self, section: Section) -> Iterator[Section]:
        if not section.size:
            return
        for level, grid in self._grids.items():
            cells = range((section.low >> level) - 1, ((section.high - 1) >> level) + 1)
            for cell in cells if len(cells) < len(grid) else grid:
                yield from grid.get(cell, ())
