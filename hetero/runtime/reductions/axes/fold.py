"""What the harnesses of a reduction along axes are told, and the kernel code that they share.

A *leaf* is some strands of a stretch that form a subtree of its halving. In the order of their
numbers, all the leaves of a line join in pairs. A *piece* is an aligned run of `span` leaves: one
launch folds the pieces, and if a line has several, others join those.

Positions are NumPy's integers, whose arithmetic needs no checks.
"""

from typing import Any, NamedTuple

import numpy as np

from hetero.language.groups import Group
from hetero.language.kernel import built_in, static
from hetero.language.trees import leaves, shaped_like
from hetero.language.types import Array, Function, Integer
from hetero.runtime.launching.harness import Axis
from hetero.runtime.reductions.array_results import in_rows
from hetero.runtime.reductions.harness import BLOCK, STRANDS, put

built_in(globals())

_STRAND_BITS = STRANDS.bit_length() - 1


class Style(NamedTuple):
    """The constants that a harness is compiled for."""

    order: tuple[int, ...]
    """For each axis of the space, its place among the kept axes and then the folded ones."""
    strands: int
    """In a stretch."""
    turned: tuple[int, ...] = ()
    """The arguments that the kernel is to get transposed."""
    length: int | None = None
    """That of a stretch of one strand, if its loop is to be unrolled."""
    each: int = 1
    """How many strands a thread folds at once."""
    rounds: int = 0
    """How many values of each it has under way; 0 for a plain loop, with one call of the kernel."""
    has_batches: bool = False
    """Whether stretches have whole batches of those rounds."""
    rest: tuple[int, int] = (0, 0)
    """The least and the most values that a thread has after those."""
    is_one_block: bool = False
    """Whether a row is one stretch."""
    is_one_piece: bool = False
    """Whether a line is."""
    depth: int = 0
    """The room for subtrees that await their partners; 0 if a piece is one leaf."""


class Cut(NamedTuple):
    """The cells from `start` to `stop`, and the leaves from `first` to `last`, in groups."""

    start: Integer
    stop: Integer
    first: Integer
    last: Integer
    span: Integer
    pieces: Integer
    width: Integer
    """Where one thread runs a group, the cells that it takes."""
    each: Integer
    """The strands in a leaf, for loops that are not to be unrolled."""


class Operation(NamedTuple):
    combine: Function
    op: Function
    identity: Any

    def joined(self, a: Any, b: Any) -> Any:
        return self.typed(self.combine(self.op, a, b))

    def typed(self, value: Any) -> Any:
        pairs = zip(leaves(in_rows(value)), leaves(self.identity), strict=True)
        return shaped_like(self.identity, [type(model)(field) for field, model in pairs])

    def halved(self, totals: Any) -> Any:
        """The halving tree over a sequence whose length is a power of two."""
        for _ in range(log2(len(totals))):
            half = len(totals) // 2
            totals = [self.joined(totals[k], totals[k + half]) for k in range(half)]
        return totals[0]

    def local(self, group: Group, size: int) -> Any:
        return [group.local(size, type(x), zeroed=False) for x in leaves(self.identity)]

    def private(self, group: Group, shape: Any) -> Any:
        return [group.private(shape, type(x)) for x in leaves(self.identity)]

    def get(self, arrays: Any, position: Any) -> Any:
        return shaped_like(self.identity, [array[position] for array in arrays])

    def absorb(self, arrays: Any, position: Any, value: Any) -> None:
        put(arrays, position, self.joined(self.get(arrays, position), value))


class Fold(NamedTuple):
    style: Style
    axes: tuple[Axis, ...]
    kept: tuple[Integer, ...]
    outer: tuple[Integer, ...]
    length: Integer
    row_bits: Integer
    """The logarithm of the stretches in a row."""
    cut: Cut
    operation: Operation
    out: tuple[Array, ...]
    """For each field, a row for each piece and a column for each cell."""

    def stretch(self, number: Integer) -> tuple[Any, Integer, Integer]:
        """A stretch's positions on the outer axes, and its bounds on the last."""
        row = number >> (self.row_bits & 63) if self.outer else np.int64(0)
        rows = unravelled(row, self.outer)
        if self.style.length is not None:
            return rows, 0, self.style.length
        if self.style.is_one_block:
            return rows, np.int64(0), self.length
        low = (number - (row << (self.row_bits & 63))) * BLOCK
        return rows, low, min(low + BLOCK, self.length)

    def value(self, group: Group, place: Any, kernel: Function, arguments: Any) -> Any:
        """What the kernel gives at some positions, on the kept axes and then on the folded ones."""
        key, positions = np.int64(0), [place[k] for k in self.style.order]
        for axis, position in zip(self.axes, positions, strict=True):
            key = key * axis.length + position
        group._blame(int(key))
        index = tuple([axis.at(int(x)) for axis, x in zip(self.axes, positions, strict=True)])
        given = [x.T if k in self.style.turned else x for k, x in enumerate(arguments)]
        return self.operation.typed(kernel(index if len(index) > 1 else index[0], *given))

    def leaves_of(self, piece: Integer) -> tuple[Integer, Integer]:
        """A piece's first leaf, and how many it has."""
        first = self.cut.first + piece * self.cut.span
        return first, min(self.cut.span, self.cut.last - first)

    def store(self, piece: Integer, cell: Integer, total: Any) -> None:
        put(self.out, (piece, cell - self.cut.start), total)

    def stacks(self, group: Group) -> Any:
        """One for each item and field, if they are needed."""
        return self.operation.private(group, self.style.depth) if self.style.depth else []

    def hand_in(self, stack: Any, piece: Integer, cell: Integer, turn: Integer, total: Any) -> None:
        """Take the total of a piece's next leaf. The stack has a subtree of 2**k leaves at k."""
        is_last, level, earlier = True, np.int64(0), np.int64(turn)
        if self.style.depth:
            is_last = turn + 1 == self.leaves_of(piece)[1]
            while (earlier & 1 != 0) | (is_last & (earlier != 0)):
                if earlier & 1:
                    total = self.operation.joined(self.operation.get(stack, level), total)
                level, earlier = level + 1, earlier >> 1
            put(stack, level, total)
        if is_last:
            self.store(piece, cell, total)


@static
def log2(count: int) -> int:
    return count.bit_length() - 1


def divided(a: Integer, b: Integer) -> tuple[Integer, Integer]:
    quotient = np.int64(np.uint64(a) // np.uint64(b))  # unsigned division is the cheaper
    return quotient, a - quotient * b


def divided_few(a: Integer, b: Integer) -> tuple[Integer, Integer]:
    """For the pieces of lines that are cut, of which there are few enough for 32 bits."""
    quotient = np.uint32(a) // np.uint32(b)
    return np.int64(quotient), np.int64(np.uint32(a) - quotient * np.uint32(b))


def unravelled(number: Integer, lengths: Any) -> Any:
    positions: Any = ()
    for length in reversed(lengths[1:]):
        number, position = divided(number, length)
        positions = (position, *positions)
    return (number, *positions) if lengths else ()


def mirrored(number: Integer, count: Integer) -> Integer:
    """A number modulo `count`, a power of two up to STRANDS, with its bits in reverse order.

    The halving tree joins neighbours in this order.
    """
    bits = np.uint32(number & (count - 1))
    bits = (bits & 0x0F) << 4 | bits >> 4
    bits = (bits & 0x33) << 2 | (bits >> 2) & 0x33
    bits = (bits & 0x55) << 1 | (bits >> 1) & 0x55
    return np.int64(bits * np.uint32(count) >> _STRAND_BITS + 1)
