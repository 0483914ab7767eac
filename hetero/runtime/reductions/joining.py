"""Joins a chunk's records on the device, where the host would take longer than the chunk did."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from hetero.language.groups import Group, groups
from hetero.language.kernel import built_in
from hetero.language.primitives import vouch
from hetero.language.trees import leaves, shaped_like
from hetero.language.types import Array, Bool, Function, Integer, Number
from hetero.runtime.launching.prepared import Plan
from hetero.runtime.memory.buffer import Buffer
from hetero.runtime.reductions.harness import store_record
from hetero.runtime.reductions.reducers import Reducer

built_in(globals())

_FEWEST = 256
_ITEMS = 128
TILE = 2 * _ITEMS
"""So many units are joined by one group of the first launch."""
_EVERYTHING = 2**62
_MOST_ROOTS = 40
"""Two at each level of the largest chunk's tree, and a short unit at either end."""


def places(units: range, whole: range) -> list[tuple[int, int]]:
    """The start and level of the largest subtrees over some units. Only `whole` ones may join."""
    found, start = [], units.start
    while start < units.stop:
        level = 0
        if start in whole:
            fits = (whole.stop - start).bit_length()
            level = min(fits, (start & -start).bit_length() or fits) - 1
        found.append((start, level))
        start += 1 << level
    return found


def suits(plan: Plan, units: range) -> bool:
    """Whether the device should join the records of these units, each of which is one block."""
    return plan.prepared.program.target.work_items and len(units) >= _FEWEST


def join_on_device(
    reducer: Reducer, records: Buffer, units: range, whole: range, starts: list[int]
) -> Buffer:
    """The record of the subtree at each of `starts`. This overwrites `records`, one a unit."""
    roots = records.device.empty((len(starts), reducer.words), np.uint64)
    rows = [start - units.start for start in starts]
    for launch in _launches(reducer, records, units.start, whole, roots, rows):
        records.device.launch(*launch)
    return roots


def to_one(reducer: Reducer, records: Buffer, units: range) -> Iterator[tuple[Any, ...]]:
    """The launches that join all the records into the first. Their only array is `records`."""
    return _launches(reducer, records, units.start, units, records[:0], [])


def _launches(
    reducer: Reducer, records: Buffer, first: int, units: range, roots: Buffer, rows: list[int]
) -> Iterator[tuple[Any, ...]]:
    operation = reducer.combine, reducer.function, reducer.identity
    padded = (*rows, *[0] * (_MOST_ROOTS - len(rows)))
    for tile, span, out in (TILE, 2, roots[:0]), (_EVERYTHING, 2 * TILE, roots):
        space = groups((units.stop - 1) // tile - units.start // tile + 1, _ITEMS)
        bounds = first, units.start, units.stop, tile, span, not rows
        yield _join_records, space, records, *bounds, *operation, out, padded


def _join_records(
    group: Group,
    records: Array,
    first: Integer,
    start: Integer,
    stop: Integer,
    tile: Integer,
    span: Integer,
    incomplete_too: Bool,
    combine: Function,
    op: Function,
    identity: Any,
    roots: Array,
    rows: Any,
) -> None:
    """Join the subtrees of `span` units and more in one aligned tile; then copy out any `roots`.

    A subtree's record lies in the row of its first unit.
    """
    vouch(records, roots)
    base = (start & -tile) + group.index * tile
    start, stop = max(start, base), min(stop, base + tile)
    join_subtrees(group, records, first, start, stop, span, incomplete_too, combine, op, identity)
    for item in group.items():
        if item < len(roots):
            for word in range(roots.shape[1]):
                roots[item, word] = records[rows[item], word]


def join_subtrees(
    group: Group,
    records: Array,
    first: Integer,
    start: Integer,
    stop: Integer,
    span: Integer,
    incomplete_too: Bool,
    combine: Function,
    op: Function,
    identity: Any,
) -> None:
    vouch(records)
    while span >> 1 <= start ^ (stop - 1):
        for item in group.items():
            unit = (start & -span) + span * item
            while (middle := unit + (span >> 1)) < stop:
                if start < middle if incomplete_too else start <= unit <= stop - span:
                    left, right = records[max(unit, start) - first], records[middle - first]
                    pair = loaded(left, identity), loaded(right, identity)
                    store_record(left, combine(op, *pair))
                unit += span * group.size
        span *= 2


def loaded(record: Array, identity: Any) -> Any:
    """The inverse of `store_record`."""
    fields: tuple[Number, ...] = ()
    word = 0
    for model in leaves(identity):
        fields += (_number(record, word, model),)
        word += 2 if isinstance(model, np.complex128) else 1
    return shaped_like(identity, fields)


def _number(record: Array, word: Integer, model: Number) -> Number:
    bits = record[word]
    if isinstance(model, np.complex128):
        return np.complex128(complex(bits.view(np.float64), record[word + 1].view(np.float64)))
    if isinstance(model, np.complex64):
        real, imaginary = np.uint32(bits).view(np.float32), np.uint32(bits >> 32).view(np.float32)
        return np.complex64(complex(real, imaginary))
    if isinstance(model, np.float32):
        return np.uint32(bits).view(np.float32)
    return bits.view(np.float64) if isinstance(model, np.float64) else type(model)(bits)
