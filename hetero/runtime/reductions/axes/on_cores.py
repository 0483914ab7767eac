"""The harnesses for devices where one thread runs a group. Vectors lie along the arrays' rows."""

from typing import Any

import numpy as np

from hetero.language.groups import Group
from hetero.language.kernel import built_in
from hetero.language.types import Function, Integer
from hetero.runtime.reductions.axes.fold import Fold, divided, log2, mirrored, put, unravelled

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
    """One line after another, with the items on its strands. A leaf is a whole stretch."""
    operation, strands = fold.operation, fold.style.strands
    piece, start, stop = _share(group, first, fold)
    leaf, count = fold.leaves_of(piece)
    tree, stack = operation.local(group, strands), operation.local(group, fold.style.depth or 1)
    few = min(strands, _FEW)

    def fold_stretch(line: Any, stretch: Integer) -> Any:
        rows, low, high = fold.stretch(stretch)
        for item in group._sweep(strands):
            put(tree, item, operation.identity)
        for base in range(low, high, strands):
            for item in group._sweep(min(high - base, strands)):
                place = *line, *rows, np.int64(base) + item
                operation.absorb(tree, item, fold.value(group, place, kernel, arguments))
        for half in [strands >> k for k in range(1, log2(strands // few) + 1)]:
            for item in group._sweep(half):
                operation.absorb(tree, item, operation.get(tree, item + half))
        return operation.halved([operation.get(tree, k) for k in range(few)])

    for cell in range(start, stop):
        line = unravelled(np.int64(cell), fold.kept)
        for turn in range(count if fold.style.depth else 1):
            fold.hand_in(stack, piece, np.int64(cell), turn, fold_stretch(line, leaf + turn))


def across_lines(
    group: Group, first: Integer, fold: Fold, kernel: Function, arguments: Any
) -> None:
    """Many lines together, with the items on neighbours along the last of the kept axes."""
    piece, start, stop = _share(group, first, fold)
    totals = fold.operation.local(group, fold.style.room)
    while start < stop:
        cell = unravelled(start, fold.kept)
        width = min(stop - start, fold.kept[-1] - cell[-1])
        _fold_columns(group, fold, totals, piece, cell, width, kernel, arguments)
        for item in group._sweep(width):
            fold.store(piece, start + item, fold.operation.get(totals, item))
        start += width


def _fold_columns(
    group: Group,
    fold: Fold,
    totals: Any,
    piece: Integer,
    cell: Any,
    width: Integer,
    kernel: Function,
    arguments: Any,
) -> None:
    """`totals` is a stack of rows: finished subtrees, and from `top` the strands of one leaf."""
    operation, at_once, top = fold.operation, fold.cut.at_once, np.int64(0)
    parts = divided(np.int64(fold.style.strands), at_once)[0]
    first, count = fold.leaves_of(piece)

    def join_rows(row: Integer, rows: Integer) -> None:
        for item in group._sweep(rows * width):
            place = row * width + item
            operation.absorb(totals, place, operation.get(totals, place + rows * width))

    for turn in range(count):
        stretch, part = divided(first + turn, parts)
        rows, position, high = fold.stretch(stretch)
        for item in group._sweep(at_once * width):
            put(totals, top * width + item, operation.identity)
        strand, position = np.int64(0), position + mirrored(part, parts)
        while position < high:
            for item in group._sweep(width):
                place = *cell[:-1], cell[-1] + item, *rows, position
                value = fold.value(group, place, kernel, arguments)
                operation.absorb(totals, (top + strand) * width + item, value)
            strand, position = (strand + 1) & (at_once - 1), position + parts
        half, earlier = at_once >> 1, np.int64(turn)
        while half:
            join_rows(top, half)
            half >>= 1
        while (earlier & 1 != 0) | ((turn + 1 == count) & (top > 0)):
            top, earlier = top - 1, earlier >> 1
            join_rows(top, np.int64(1))
        top += 1


def _share(group: Group, first: Integer, fold: Fold) -> tuple[Integer, Integer, Integer]:
    """A group's piece, and the bounds of its cells."""
    cut = fold.cut
    tile, piece = divided(np.int64(first) + group.index, cut.pieces)
    start = cut.start + tile * cut.width
    return piece, start, min(start + cut.width, cut.stop)
