"""Which rows of a grid each rank has, and where they lie in its arrays."""

import math
import operator
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from hetero.errors import InputError

_CELLS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Partition:
    """A grid cut along its first axis, as one rank sees it."""

    shape: tuple[int, ...]
    halo: int
    periodic: tuple[bool, ...]
    rank: int
    ranks: int

    @classmethod
    def checked(cls, shape: Any, halo: Any, periodic: Any, rank: int, ranks: int) -> Self:
        try:
            lengths, width = tuple(map(operator.index, shape)), operator.index(halo)
        except TypeError:
            lengths, width = (), 0
        if len(lengths) not in (2, 3) or min(lengths) < 1 or width < 0:
            raise InputError(
                "A grid's shape is two or three ints from 1 up, and its halo an int from 0 up, "
                f"not {shape!r} and {halo!r}."
            )
        flags = list(periodic) if np.iterable(periodic) else [periodic] * len(lengths)
        if len(flags) != len(lengths) or not all(flag in (False, True) for flag in flags):
            raise InputError(f"`periodic` is a bool, or one for each axis, not {periodic!r}.")
        return cls(lengths, width, tuple(map(bool, flags)), rank, ranks)

    @property
    def owners(self) -> int:
        """How many ranks have rows. Each must have enough to fill its neighbours' halos."""
        return max(1, min(self.ranks, self.shape[0] // max(self.halo, 1)))

    @cached_property
    def exchanged_axes(self) -> frozenset[int]:
        """Those whose halos stand for other cells."""
        flags = self.periodic[0] or self.owners > 1, *self.periodic[1:]
        return frozenset(axis for axis, flag in enumerate(flags) if flag and self.halo)

    def rows_of(self, rank: int) -> range:
        """A rank's rows, by their numbers in the whole grid."""
        start, stop = (self.shape[0] * min(k, self.owners) // self.owners for k in (rank, rank + 1))
        return range(start, stop)

    def neighbour(self, direction: int) -> int | None:
        """The other rank that has the rows before this one's (−1) or after them (+1), if any."""
        other = self.rank + direction
        if self.periodic[0]:
            other %= self.owners
        both_own = self.rank < self.owners and 0 <= other < self.owners
        return other if both_own and other != self.rank else None

    def batches(self, rank: int) -> Iterator[range]:
        """A rank's rows, so few at a time that a copy of them takes little memory."""
        rows, step = self.rows_of(rank), max(1, _CELLS_AT_ONCE // math.prod(self.shape[1:]))
        return (rows[first : first + step] for first in range(0, len(rows), step))

    @property
    def origin(self) -> tuple[int, ...]:
        return self.rows_of(self.rank).start - self.halo, *[-self.halo for _ in self.shape[1:]]

    @property
    def cells(self) -> tuple[range, ...]:
        lengths = len(self.rows_of(self.rank)), *self.shape[1:]
        return tuple(range(self.halo, self.halo + length) for length in lengths)

    @property
    def local_shape(self) -> tuple[int, ...]:
        return tuple(axis.stop + self.halo for axis in self.cells)
