"""The kernels that wrap a user's kernel to reduce it, a block to a group, in the fixed order."""

from typing import Any, NamedTuple

import numpy as np

from hetero.language.groups import Group
from hetero.language.kernel import built_in
from hetero.language.trees import leaves, shaped_like
from hetero.language.types import Array, Function, Index, Integer, Number
from hetero.runtime.launching.harness import Axis, divide, index_at
from hetero.runtime.reductions.array_results import in_rows

built_in(globals())

STRANDS = 128
"""Index i of a reduction adds into strand i mod STRANDS of block i div BLOCK.

The harnesses number the strands from that of a block's first index, so that a CPU's vectors are
whole up to the last. Halving pairs the same strands however they are rotated.
"""
BLOCK = 16384
"""The indices in a block of a reduction. Partial results merge at multiples of it."""
_MANY_FIELDS = 16
_FEW_PAIRS = 4
"""So many are joined one by one, which spares a CPU its masks and a GPU its barriers."""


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
    index = index_at(blocks.leading, blocks.last, group.index, group.index)
    return in_rows(kernel(index, *arguments))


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
    reduce_block(group, number, blocks, combine, op, identity, record, value_at, None)


def reduce_block(
    group: Group,
    number: Integer,
    blocks: Blocks,
    combine: Function,
    op: Function,
    identity: Any,
    record: Array,
    value_at: Function,
    after_round: Function | None,
) -> None:
    """Reduce a block. A round adds one value into every strand."""
    row, low, high = blocks.locate(number)
    strands = [group.private(type(field)) for field in leaves(identity)]
    for item in group._sweep(STRANDS):
        put(strands, item, identity)

    def add(base: Integer, count: Integer) -> None:
        for item in group._sweep(count):
            value = _typed(value_at(blocks.enter(group, row, base + item), base, item), identity)
            strand = item & (STRANDS - 1)
            put(strands, strand, combine(op, _get(strands, strand, identity), value))

    if after_round is None:
        add(low, high - low)
    else:
        for base in range(low, high, STRANDS):
            add(base, min(high - base, STRANDS))
            after_round()
    _join(group, lambda item: (item, _get(strands, item, identity)), combine, op, identity, record)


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
        number = (item - low) & (STRANDS - 1)  # this keeps the threads' loads aligned
        total, start = identity, low + number
        for step in range((high - start + STRANDS - 1) // STRANDS):
            value = kernel(blocks.enter(group, row, start + step * STRANDS), *arguments)
            total = _typed(combine(op, total, _typed(value, identity)), identity)
        return number, total

    _join(group, strand, combine, op, identity, out[group.index])


def _join(
    group: Group, strand: Function, combine: Function, op: Function, identity: Any, record: Array
) -> None:
    """Combine each item's `strand`, a number and a total. Store the result."""
    fields = leaves(identity)
    if combine is not field_by_field or not _are_many_and_alike(fields):
        _halve(group, strand, combine, op, identity, record, 0)
        return
    # One field after another, in a loop: the code and the local memory are those of one field.
    numbers, totals = group.private(np.int64), group.private(len(fields), type(fields[0]))
    for item in group._sweep(STRANDS):
        numbers[item], total = strand(item)
        for k, field in enumerate(leaves(total)):
            totals[item, k] = field
    for k in range(len(fields)):

        def column(item: Integer, k: Integer = k) -> Any:
            return numbers[item], totals[item, k]

        _halve(group, column, combine, op, fields[0], record, k * len(_words(fields[0])))


def _are_many_and_alike(fields: tuple[Number, ...]) -> bool:
    return len(fields) > _MANY_FIELDS and all(type(x) is type(fields[0]) for x in fields)


def _halve(
    group: Group,
    strand: Function,
    combine: Function,
    op: Function,
    identity: Any,
    record: Array,
    first_word: Integer,
) -> None:
    """The same, by a halving tree."""
    tree = [group.local(STRANDS, type(field)) for field in leaves(identity)]
    for item in group._sweep(STRANDS, barrier=True):
        put(tree, *strand(item))

    def join_pair(k: Integer, half: Integer) -> None:
        group._blame(0)  # a fault in the op belongs to no one index
        put(tree, k, combine(op, _get(tree, k, identity), _get(tree, k + half, identity)))

    half = STRANDS // 2
    while half > _FEW_PAIRS:
        for item in group._sweep(half, barrier=True):
            join_pair(item, half)
        half >>= 1
    for _ in group._sweep(1, barrier=True):
        few = half
        while few:
            for k in range(few):
                join_pair(k, few)
            few >>= 1
        store_record(record, _get(tree, 0, identity), first_word)


def store_record(record: Array, value: Any, first_word: Integer = 0) -> None:
    for position, word in enumerate([word for field in leaves(value) for word in _words(field)]):
        record[first_word + position] = word


def combine_pairs(
    i: Integer, combine: Function, op: Function, identity: Any, left: Any, right: Any
) -> None:
    """A kernel that merges partial results, held as one array a field, into `left`."""
    put(left, i, combine(op, _get(left, i, identity), _get(right, i, identity)))


def field_by_field(op: Function, a: Any, b: Any) -> Any:
    return shaped_like(a, [op(x, y) for x, y in zip(leaves(a), leaves(b), strict=True)])


def as_a_whole(op: Function, a: Any, b: Any) -> Any:
    return op(a, b)


def _typed(value: Any, identity: Any) -> Any:
    pairs = zip(leaves(in_rows(value)), leaves(identity), strict=True)
    return shaped_like(identity, [type(model)(field) for field, model in pairs])


def _get(arrays: Any, position: Integer, identity: Any) -> Any:
    return shaped_like(identity, [array[position] for array in arrays])


def put(arrays: Any, position: Integer, value: Any) -> None:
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
