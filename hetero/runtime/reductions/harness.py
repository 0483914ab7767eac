"""The kernels that wrap a user's kernel to reduce it, a block to a group, in the fixed order."""

from typing import Any, NamedTuple

import numpy as np

from hetero.language.groups import Group
from hetero.language.trees import leaves, shaped_like
from hetero.language.types import Array, Function, Index, Integer, Number
from hetero.runtime.launching.harness import Axis, divide, index_at

STRANDS = 128
BLOCK = 16384
"""Index i of a reduction adds into strand i mod STRANDS of block i div BLOCK."""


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
            row, block = divide(number, self.per_row)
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
