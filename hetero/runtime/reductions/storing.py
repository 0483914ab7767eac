"""A reduction whose result goes to a buffer. It is all launches, so nothing waits for it."""

from typing import Any

import numpy as np

from hetero.errors import InputError
from hetero.language.groups import Group, groups
from hetero.language.kernel import built_in
from hetero.language.primitives import vouch
from hetero.language.trees import leaves
from hetero.language.types import Array, Function, Integer
from hetero.runtime.memory.buffer import Buffer
from hetero.runtime.reductions import joining
from hetero.runtime.reductions.harness import BLOCK, store_record
from hetero.runtime.reductions.on_device import RunningReduction
from hetero.runtime.reductions.results import store_result

built_in(globals())


def cells_for(out: Any, fields: tuple[Any, ...]) -> tuple[Any, ...]:
    """A view of one cell of `out` for each field of a result."""
    arrays = leaves(out)
    if not all(isinstance(array, Buffer | np.ndarray) for array in arrays):
        raise InputError(f"`out` is a buffer, or a tuple of them, not {out!r:.60}.")
    if (size := sum(array.size for array in arrays)) != len(fields):
        raise InputError(f"The result needs {len(fields)} cells, and `out` has {size}.")
    cells = [
        array[tuple(slice(k, k + 1) for k in place)].reshape(1)
        if array.size > 1
        else array.reshape(1)
        for array in arrays
        for place in np.ndindex(array.shape)
    ]
    for cell, field in zip(cells, fields, strict=True):
        if not np.can_cast(field.dtype, cell.dtype, "same_kind"):
            raise InputError(
                f"The result is a {field.dtype}, which `out` of {cell.dtype} can't hold."
            )
    return tuple(cells)


def reduce_into(job: RunningReduction, out: Any) -> None:
    reduction, reducer, device = job.reduction, job.reducer, job.device
    cells, units = cells_for(out, leaves(reducer.identity)), reduction.units
    exact = tuple("exact" if k in reducer.exact else None for k in range(len(cells)))
    if not units:
        device.launch(store_result, 1, leaves(job.nothing().value), exact, cells)
        return
    operation = reducer.combine, reducer.function, reducer.identity
    records = job.all_records()
    if reduction.blocks_per_unit > 1:
        by_row, first = records.reshape(len(units), -1, reducer.words), reduction.blocks.start
        device.launch(_join_row, len(units), by_row, first // BLOCK, *operation)
        records = by_row[:, 0]
    is_tiled = units.start // joining.TILE != units[-1] // joining.TILE
    if is_tiled:
        device.launch(*next(joining.to_one(reducer, records, units)))
    span, items = 2 * joining.TILE if is_tiled else 2, joining.TILE // 2 if units[1:] else 1
    arguments = records, units.start, units.stop, span, *operation, exact, cells
    device.launch(_join_and_store, groups(1, items), *arguments)


def _join_row(
    row: Integer, records: Array, first: Integer, combine: Function, op: Function, identity: Any
) -> None:
    """Join the records of a row's blocks, which are numbered from `first`, into the first."""
    vouch(records)
    stop, span = first + records.shape[1], 2
    while span >> 1 <= first ^ (stop - 1):
        for middle in range((first & -span) + (span >> 1), stop, span):
            if first < middle:
                left = records[row, max(middle - (span >> 1), first) - first]
                pair = (
                    joining.loaded(left, identity),
                    joining.loaded(records[row, middle - first], identity),
                )
                store_record(left, combine(op, *pair))
        span *= 2


def _join_and_store(
    group: Group,
    records: Array,
    start: Integer,
    stop: Integer,
    span: Integer,
    combine: Function,
    op: Function,
    identity: Any,
    exact: Any,
    cells: Any,
) -> None:
    vouch(*cells)
    joining.join_subtrees(group, records, start, start, stop, span, True, combine, op, identity)
    for item in group._sweep(1):
        store_result(item, leaves(joining.loaded(records[0], identity)), exact, cells)
