"""The harnesses for devices where one thread runs a group. Vectors lie along the arrays' rows."""

from typing import Any

import numpy as np

from hetero.language.groups import Group
from hetero.language.kernel import built_in
from hetero.language.types import Function, Integer
from hetero.runtime.reductions.axes.fold import Fold, divided, log2, mirrored, unravelled
from hetero.runtime.reductions.harness import put

built_in(globals())

_FEW = 8
"""So many totals are joined one by one, as vectors of them would be short."""


def short_lines(group: Group, first: Integer, fold: Fold, kernel: Function, arguments: Any) -> None:
    """Each item folds a line that is one strand."""
    piece, start, stop = _share(group, first, fold)
    _, low, high = fold.stretch(piece)
    for item in group._sweep(stop - start):
        line, total = unravelled(start + item, fold.kept), fold.operation.identity
        for position in range(low, high):
            value = fold.value(group, (*line, position), kernel, arguments)
            total = fold.operation.joined(total, value)
        fold.store(piece, start + item, total)


def along_lines(group: Group, first: Integer, fold: Fold, kernel: Function, arguments: Any) -> None:
    """One line after another, with an item for each strand. A leaf is a whole stretch."""
    operation, strands = fold.operation, fold.style.strands
    piece, start, stop = _share(group, first, fold)
    leaf, count = fold.leaves_of(piece)
    tree, stack = operation.local(group, strands), operation.local(group, fold.style.depth or 1)
    totals, few = operation.private(group, ()), min(strands, _FEW)
    is_one_round = not fold.style.has_batches

    def clear() -> None:
        for item in group._sweep(strands):
            put(totals, item, operation.identity)

    def fold_stretch(line: Any, stretch: Integer) -> Any:
        rows, low, high = fold.stretch(stretch)
        if not is_one_round:
            clear()
        for item in group._sweep(max(high - low, 0)):
            value = fold.value(group, (*line, *rows, low + item), kernel, arguments)
            strand = item & (strands - 1)
            total = operation.identity if is_one_round else operation.get(totals, strand)
            put(totals, strand, operation.joined(total, value))
        for item in group._sweep(strands):
            put(tree, item, operation.get(totals, item))
        for half in [strands >> k for k in range(1, log2(strands // few) + 1)]:
            for item in group._sweep(half):
                operation.absorb(tree, item, operation.get(tree, item + half))
        return operation.halved([operation.get(tree, k) for k in range(few)])

    if is_one_round:
        clear()
    for cell in range(start, stop):
        line = unravelled(np.int64(cell), fold.kept)
        for turn in range(count if fold.style.depth else 1):
            fold.hand_in(stack, piece, np.int64(cell), turn, fold_stretch(line, leaf + turn))


def across_lines(
    group: Group, first: Integer, fold: Fold, kernel: Function, arguments: Any
) -> None:
    """Many lines together, with the items on neighbours along the last of the kept axes."""
    style, operation = fold.style, fold.operation
    piece, start, stop = _share(group, first, fold)
    leaf, count = fold.leaves_of(piece)
    totals = operation.private(group, style.each if style.each == style.strands else 1)
    stacks = fold.stacks(group)
    while start < stop:
        cell = unravelled(start, fold.kept)
        width = min(stop - start, fold.kept[-1] - cell[-1], group.size)
        for turn in range(count if style.depth else 1):
            _fold_columns(group, fold, totals, leaf + turn, cell, width, kernel, arguments)
            for item in group._sweep(width):
                total = operation.get(totals, (item, 0))
                fold.hand_in([x[item] for x in stacks], piece, start + item, turn, total)
        start += width


def _fold_columns(
    group: Group,
    fold: Fold,
    totals: Any,
    leaf: Integer,
    cell: Any,
    width: Integer,
    kernel: Function,
    arguments: Any,
) -> None:
    """Fold a leaf of each item's line into the first of its totals."""
    style, operation = fold.style, fold.operation
    parts, batch = style.strands // style.each, style.strands * (style.rounds or 1)
    rows, low, high = fold.stretch(leaf >> log2(parts))
    low += mirrored(leaf, parts)

    def added(total: Any, item: Integer, position: Integer) -> Any:
        place = *cell[:-1], cell[-1] + item, *rows, min(position, high - 1)
        if style.rounds or position < high:
            value = fold.value(group, place, kernel, arguments)
            return operation.joined(total, value) if position < high else total
        return total

    def with_batch(total: Any, item: Integer, position: Integer) -> Any:
        for step in range(0, batch, style.strands):
            total = added(total, item, position + step)
        return total

    if 1 < style.each < style.strands:  # these strands are one batch long, and stay in registers
        for item in group._sweep(width):
            starts = [low + k * parts for k in range(style.each)]
            strands = [with_batch(operation.identity, item, start) for start in starts]
            put(totals, (item, 0), operation.halved(strands))
        return
    for base in range(low, max(high, low + 1), batch):
        for k in range(fold.cut.each if style.each > 1 else 1):
            for item in group._sweep(width):
                total = operation.identity if base == low else operation.get(totals, (item, k))
                put(totals, (item, k), with_batch(total, item, np.int64(base) + k))
    half = fold.cut.each >> 1 if style.each > 1 else 0
    while half:
        for k in range(half):
            for item in group._sweep(width):
                operation.absorb(totals, (item, k), operation.get(totals, (item, k + half)))
        half >>= 1


def _share(group: Group, first: Integer, fold: Fold) -> tuple[Integer, Integer, Integer]:
    """A group's piece, and the bounds of its cells."""
    cut = fold.cut
    tile, piece = divided(np.int64(first) + group.index, cut.pieces)
    start = cut.start + tile * cut.width
    return piece, start, min(start + cut.width, cut.stop)
