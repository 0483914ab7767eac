"""The kernels that wrap a user's kernel, so that every launch is a launch of groups.

Spaces are thus written once, in the kernel language, for every backend. A launch may
be cut into several, so each harness is told the number of its `first` group.
"""

from typing import Any, NamedTuple

import numpy as np

from hetero.language.groups import Group
from hetero.language.kernel import built_in
from hetero.language.primitives import bounded
from hetero.language.types import Function, Index, Integer

built_in(globals())

FARTHEST = 2**62
"""No index is farther from 0."""


class Axis(NamedTuple):
    """A range. Its `step` is None for 1, which the compiler then knows."""

    start: Integer
    step: Integer
    length: Integer

    def at(self, position: Integer) -> Integer:
        offset = position if self.step is None else self.step * position
        return bounded(self.start + offset, -FARTHEST, FARTHEST)


def index_at(leading: tuple[Axis, ...], last: Axis, row: Integer, column: Integer) -> Index:
    """The index at a column of the last axis and a row, which counts through the other axes."""
    if not leading:
        return last.at(column)
    inner: Index = (last.at(column),)
    for axis in reversed(leading[1:]):
        row, position = divide(row, axis.length)
        inner = (axis.at(position), *inner)
    return leading[0].at(row), *inner


def divide(a: Integer, b: Integer) -> tuple[Integer, Integer]:
    quotient = int(np.uint64(a) // np.uint64(b))  # unsigned division is the cheaper
    return quotient, a - quotient * b


def line(
    group: Group, first: Integer, axis: Axis, width: Integer, kernel: Function, arguments: Any
) -> None:
    """Where one thread runs a group, a 1D space goes in pieces of `width`."""
    base = (first + group.index) * width
    for item in group._sweep(min(width, axis.length - base)):
        group._blame(base + item)
        kernel(axis.at(base + item), *arguments)


def line_in_turns(
    group: Group, first: Integer, axis: Axis, turns: Integer, kernel: Function, arguments: Any
) -> None:
    """Where items are threads, each takes several indices, which share the cost of its start."""
    base = (first + group.index) * turns * group.size
    stop = min(base + turns * group.size, axis.length)
    for item in group._sweep(group.size):
        for position in range(base + item, stop, group.size):
            group._blame(position)
            kernel(axis.at(position), *arguments)


class Tiling(NamedTuple):
    """A space of several axes, seen as rows and cut into tiles."""

    leading: tuple[Axis, ...]
    last: Axis
    rows: Integer
    height: Integer
    width: Integer
    tiles_across: Integer

    def corner(self, tile: Integer) -> tuple[Integer, Integer]:
        down, across = divide(tile, self.tiles_across)
        return down * self.height, across * self.width

    def run(
        self, group: Group, row: Integer, column: Integer, kernel: Function, arguments: Any
    ) -> None:
        group._blame(row * self.last.length + column)
        kernel(index_at(self.leading, self.last, row, column), *arguments)


def tiles_by_row(
    group: Group, first: Integer, tiling: Tiling, kernel: Function, arguments: Any
) -> None:
    """Where one thread runs a group, it takes its tile row by row."""
    top, left = tiling.corner(first + group.index)
    for row in range(top, min(top + tiling.height, tiling.rows)):
        for item in group._sweep(min(tiling.width, tiling.last.length - left)):
            tiling.run(group, row, left + item, kernel, arguments)


def tiles_at_once(
    group: Group, first: Integer, tiling: Tiling, shift: Integer, kernel: Function, arguments: Any
) -> None:
    """Where items are threads, each row of a tile gets `1 << shift` of them.

    They have a cell each, unless they are the whole group; then they may go along the row in turns.
    """
    top, left = tiling.corner(first + group.index)
    right = min(left + tiling.width, tiling.last.length)
    for item in group._sweep(group.size):
        down = item >> (shift & 63)
        row, start = top + down, left + item - (down << (shift & 63))
        for column in range(start, right if row < tiling.rows else 0, group.size):
            tiling.run(group, row, column, kernel, arguments)


def work_groups(group: Group, first: Integer, count: Any, kernel: Function, arguments: Any) -> None:
    """A space of `ht.groups`."""
    number = first + group.index
    index = number
    if isinstance(count, tuple):
        index = (number,)
        for length in reversed(count[1:]):
            index = (*divide(index[0], length), *index[1:])
    kernel(group._renumbered(number, index, count), *arguments)
