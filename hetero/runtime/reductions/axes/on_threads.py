"""The harnesses for devices whose items are threads. Neighbours read neighbouring cells."""

from typing import Any

import numpy as np

from hetero.language.groups import Group
from hetero.language.kernel import built_in
from hetero.language.types import Function, Integer
from hetero.runtime.reductions.axes.fold import Fold, divided_few, log2, mirrored, unravelled
from hetero.runtime.reductions.harness import put

built_in(globals())

_FEW = 16
"""One thread joins so many of its team's totals, which spares barriers."""


def by_threads(group: Group, first: Integer, fold: Fold, kernel: Function, arguments: Any) -> None:
    """A thread folds one piece of one line, and its neighbours that piece of the next lines."""
    style, cut, stacks = fold.style, fold.cut, fold.stacks(group)
    base, parts = (np.int64(first) + group.index) * group.size, style.strands // style.each
    in_a_stretch = max(divided_few(np.int64(parts), cut.span)[0], 1) if style.depth else parts
    for turn in range(cut.span if style.depth else 1):
        for item in group._sweep(group.size):
            number, cell = np.int64(0), base + item
            if not style.is_one_piece:
                number, cell = divided_few(cell, cut.stop - cut.start)
            # In this order, pieces that follow one another have neighbouring strands.
            piece = (number & -in_a_stretch) + mirrored(number, in_a_stretch)
            leaf, cell = fold.leaves_of(piece)[0] + turn, cut.start + cell
            if (leaf < cut.last) & (cell < cut.stop):
                stretch, strand = leaf >> log2(parts), mirrored(leaf, parts)
                total = _strands(group, fold, cell, stretch, strand, kernel, arguments)
                fold.hand_in([x[item] for x in stacks], piece, cell, turn, total)


def by_teams(group: Group, first: Integer, fold: Fold, kernel: Function, arguments: Any) -> None:
    """Some neighbouring threads fold one piece of one line together. A leaf is a whole stretch."""
    style, cut, operation, stacks = fold.style, fold.cut, fold.operation, fold.stacks(group)
    team = style.strands // style.each
    teams, shift, few = group.size // team, log2(team), min(team, _FEW)
    tree = operation.local(group, teams * (team + 1))  # the gaps spread teams over the banks

    def task(number: Integer, turn: Integer) -> Any:
        cell, piece = (np.int64(first) + group.index) * teams + number, np.int64(0)
        if not style.is_one_piece:
            cell, piece = divided_few(cell, cut.pieces)
        leaf, cell = fold.leaves_of(piece)[0] + turn, cut.start + cell
        return (leaf < cut.last) & (cell < cut.stop), cell, piece, leaf

    def fold_strands(item: Integer, turn: Integer) -> Any:
        exists, cell, _, leaf = task(item >> shift, turn)
        if exists:
            return _strands(group, fold, cell, leaf, item & (team - 1), kernel, arguments)
        return operation.identity

    def join_team(number: Integer, turn: Integer) -> None:
        exists, cell, piece, _ = task(number, turn)
        if exists:
            totals = [operation.get(tree, number * (team + 1) + k) for k in range(few)]
            fold.hand_in([x[number] for x in stacks], piece, cell, turn, operation.halved(totals))

    for turn in range(cut.span if style.depth else 1):
        for item in group._sweep(group.size, barrier=True):
            put(tree, item + (item >> shift), fold_strands(np.int64(item), turn))
        for half in [team >> k for k in range(1, log2(team // few) + 1)]:
            for item in group._sweep(teams * half, barrier=True):
                place = (item >> log2(half)) * (team + 1) + (item & (half - 1))
                operation.absorb(tree, place, operation.get(tree, place + half))
        for item in group._sweep(teams, barrier=True):
            join_team(item, turn)


def _strands(
    group: Group,
    fold: Fold,
    cell: Integer,
    stretch: Integer,
    strand: Integer,
    kernel: Function,
    arguments: Any,
) -> Any:
    """The subtree over a strand of a stretch, and the others that the thread takes with it."""
    style, operation = fold.style, fold.operation
    rows, low, high = fold.stretch(stretch)
    line, gap = (*unravelled(cell, fold.kept), *rows), style.strands // style.each

    def value(position: Integer) -> Any:
        return fold.value(group, (*line, position), kernel, arguments)

    if not style.rounds:
        total = operation.identity
        for position in range(low + strand if style.strands > 1 else low, high, style.strands):
            total = operation.joined(total, value(position))
        return total

    def added(totals: Any, start: Integer, sure: int, count: int) -> Any:
        """All the values come first, so that their loads are under way together."""
        places = [start + k * gap for k in range(count)]
        values = [value(x if k < sure else min(x, high - 1)) for k, x in enumerate(places)]
        for k in range(count):
            j = k % style.each
            total = operation.joined(totals[j], values[k])
            total = total if k < sure or places[k] < high else totals[j]
            totals = (*totals[:j], total, *totals[j + 1 :])
        return totals

    batch, whole = style.strands * style.rounds, style.each * style.rounds
    totals = (operation.identity,) * style.each
    batches = max(high - low, 0) >> log2(batch) if style.has_batches else 0
    for step in range(batches):
        totals = added(totals, low + strand + np.int64(step) * batch, whole, whole)
    return operation.halved(added(totals, low + strand + batches * batch, *style.rest))
