"""The kernels that wrap a user's kernel, so that every launch is a launch of groups.

Spaces and reductions are thus written once, in the kernel language, for every backend. A launch may
be cut into several, so each harness is told the number of its `first` group.
"""

from typing import Any, NamedTuple

import numpy as np

from hetero.language.groups import Group
from hetero.language.trees import leaves, shaped_like
from hetero.language.types import Array, Function, Index, Integer, Number

STRANDS = 128
BLOCK = 16384
"""Index i of a reduction adds into strand i mod STRANDS of block i div BLOCK."""


class Axis(NamedTuple):
    """A range. Its `step` is None for 1, which the compiler then knows."""

    start: Integer
    step: Integer
    length: Integer

    def at(self, position: Integer) -> Integer:
        return self.start + (position if self.step is None else self.step * position)


def index_at(leading: tuple[Axis, ...], last: Axis, row: Integer, column: Integer) -> Index:
    """The index at a column of the last axis and a row, which counts through the other axes."""
    if not leading:
        return last.at(column)
    if len(leading) == 1:
        return leading[0].at(row), last.at(column)
    plane, row = _divide(row, leading[1].length)
    return leading[0].at(plane), leading[1].at(row), last.at(column)


def _divide(a: Integer, b: Integer) -> tuple[Integer, Integer]:
    quotient = int(np.uint64(a) // np.uint64(b))  # unsigned division is the cheaper
    return quotient, a - quotient * b


def line(
    group: Group, first: Integer, axis: Axis, width: Integer, kernel: Function, arguments: Any
) -> None:
    """A 1D space, in pieces of `width`."""
    base = (first + group.index) * width
    for item in group._sweep(0, min(width, axis.length - base)):
        group._blame(base + item)
        kernel(axis.at(base + item), *arguments)


class Tiling(NamedTuple):
    """A 2D or 3D space, seen as rows and cut into tiles that are `1 << shift` columns wide."""

    leading: tuple[Axis, ...]
    last: Axis
    rows: Integer
    height: Integer
    shift: Integer
    tiles_across: Integer

    def corner(self, tile: Integer) -> tuple[Integer, Integer]:
        down, across = _divide(tile, self.tiles_across)
        return down * self.height, across << self.shift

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
        for item in group._sweep(0, min(1 << tiling.shift, tiling.last.length - left)):
            tiling.run(group, row, left + item, kernel, arguments)


def tiles_at_once(
    group: Group, first: Integer, tiling: Tiling, kernel: Function, arguments: Any
) -> None:
    """Where items are threads, a tile has as many cells as the group has items."""
    top, left = tiling.corner(first + group.index)
    for item in group._sweep(0, group.size):
        row, column = top + (item >> tiling.shift), left + (item & ((1 << tiling.shift) - 1))
        if (row < tiling.rows) & (column < tiling.last.length):
            tiling.run(group, row, column, kernel, arguments)


def work_groups(group: Group, first: Integer, count: Any, kernel: Function, arguments: Any) -> None:
    """A space of `ht.groups`."""
    number = first + group.index
    index = number
    if isinstance(count, tuple):
        index = (number,)
        for length in reversed(count[1:]):
            index = (*_divide(index[0], length), *index[1:])
    kernel(group._renumbered(number, index, count), *arguments)


class Blocks(NamedTuple):
    """A space to reduce: the columns from `start` to `stop` of each row, in blocks."""

    leading: tuple[Axis, ...]
    last: Axis
    start: Integer
    stop: Integer
    per_row: Integer

    def locate(self, number: Integer) -> tuple[Integer, Integer, Integer]:
        """The row of a block, its first column, and the end of its columns."""
        row, block = 0, number
        if self.leading:
            row, block = _divide(number, self.per_row)
            block += self.start // BLOCK
        return row, max(self.start, block * BLOCK), min(self.stop, (block + 1) * BLOCK)

    def enter(self, group: Group, row: Integer, column: Integer) -> Index:
        """The index at a column of a row, which any fault from here on is blamed on."""
        group._blame(row * (self.stop - self.start) + column - self.start)
        return index_at(self.leading, self.last, row, column)


def sample(group: Group, blocks: Blocks, kernel: Function, arguments: Any) -> Any:
    """Never run: the compiler is asked what type it returns, which is that of the kernel."""
    return kernel(index_at(blocks.leading, blocks.last, group.index, group.index), *arguments)


def reduce_blocks(
    group: Group,
    first: Integer,
    blocks: Blocks,
    combine: Function,
    op: Function,
    identity: Any,
    out: Array,
    kernel: Function,
    arguments: Any,
) -> None:
    """Reduce one block into one row of `out`, where one thread runs a group."""

    def value_at(index: Index, base: Integer, item: Integer) -> Any:
        return kernel(index, *arguments)

    number, record = first + group.index, out[group.index]
    reduce_block(group, number, blocks, combine, op, identity, record, value_at, lambda: None)


def reduce_block(
    group: Group,
    number: Integer,
    blocks: Blocks,
    combine: Function,
    op: Function,
    identity: Any,
    record: Array,
    value_at: Function,
    after_round: Function,
) -> None:
    """Reduce a block in rounds, each of which adds one value into every strand."""
    row, low, high = blocks.locate(number)
    strands = [group.private(type(field)) for field in leaves(identity)]
    for item in group._sweep(0, STRANDS):
        _put(strands, item, identity)
    for base in range(low - low % STRANDS, high, STRANDS):
        for item in group._sweep(max(low - base, 0), min(high - base, STRANDS)):
            value = _typed(value_at(blocks.enter(group, row, base + item), base, item), identity)
            _put(strands, item, combine(op, _get(strands, item, identity), value))
        after_round()
    _join(group, lambda item: _get(strands, item, identity), combine, op, identity, record)


def reduce_strands(
    group: Group,
    first: Integer,
    blocks: Blocks,
    combine: Function,
    op: Function,
    identity: Any,
    out: Array,
    kernel: Function,
    arguments: Any,
) -> None:
    """The same where items are threads: each runs down its strand, with several loads in flight."""
    row, low, high = blocks.locate(first + group.index)

    def strand(item: Integer) -> Any:
        total, start = identity, low + (item - low) % STRANDS
        for step in range((high - start + STRANDS - 1) // STRANDS):
            value = kernel(blocks.enter(group, row, start + step * STRANDS), *arguments)
            total = _typed(combine(op, total, _typed(value, identity)), identity)
        return total

    _join(group, strand, combine, op, identity, out[group.index])


def _join(
    group: Group, strand: Function, combine: Function, op: Function, identity: Any, record: Array
) -> None:
    """Combine the total of each `strand` by a halving tree, and store the result."""
    tree = [group.local(STRANDS, type(field)) for field in leaves(identity)]
    for item in group._sweep(0, STRANDS, barrier=True):
        _put(tree, item, strand(item))
    half = STRANDS // 2
    while half:
        for item in group._sweep(0, half, barrier=True):
            pair = _get(tree, item, identity), _get(tree, item + half, identity)
            _put(tree, item, combine(op, *pair))
        half //= 2
    store_record(record, _get(tree, 0, identity))


def store_record(record: Array, value: Any) -> None:
    for position, word in enumerate([word for field in leaves(value) for word in _words(field)]):
        record[position] = word


def combine_pairs(
    i: Integer, combine: Function, op: Function, identity: Any, left: Any, right: Any
) -> None:
    """A kernel that merges partial results, held as one array a field, into `left`."""
    _put(left, i, combine(op, _get(left, i, identity), _get(right, i, identity)))


def field_by_field(op: Function, a: Any, b: Any) -> Any:
    return shaped_like(a, [op(x, y) for x, y in zip(leaves(a), leaves(b), strict=True)])


def as_a_whole(op: Function, a: Any, b: Any) -> Any:
    return op(a, b)


def _typed(value: Any, identity: Any) -> Any:
    pairs = zip(leaves(value), leaves(identity), strict=True)
    return shaped_like(identity, [type(model)(field) for field, model in pairs])


def _get(arrays: Any, position: Integer, identity: Any) -> Any:
    return shaped_like(identity, [array[position] for array in arrays])


def _put(arrays: Any, position: Integer, value: Any) -> None:
    for array, field in zip(arrays, leaves(value), strict=True):
        array[position] = field


def _words(x: Number) -> tuple[Integer, ...]:
    """A number's bytes, in little-endian 64-bit words."""
    if isinstance(x, np.complex128):
        return _words(x.real) + _words(x.imag)
    if isinstance(x, np.complex64):
        return (_words(x.real)[0] | _words(x.imag)[0] << 32,)
    if isinstance(x, np.float32):
        return (np.uint64(x.view(np.uint32)),)
    return (x.view(np.uint64) if isinstance(x, np.float64) else np.uint64(x),)
