"""Clears a group's local arrays, but for those whose cells are all written before they are read."""

import math
from collections.abc import Iterator
from dataclasses import replace

from hetero.compiler import ir
from hetero.compiler.builder import Builder
from hetero.compiler.races import marks
from hetero.compiler.races.accesses import ITEM, Access, Kind, Region, Survey, rewritten
from hetero.compiler.races.inequalities import ONE, Sum, plus
from hetero.compiler.races.polynomials import Constraint, Given, Polynomials, impossible
from hetero.language.groups import Shape, axes

_MOST_WRITERS = 4
"""How many of the stores before a read are tried, each as the one that covers it."""


def to_clear(survey: Survey, size: Shape) -> set[ir.Memory]:
    sums = Polynomials(survey, size, Given())
    return {
        array.memory
        for region in survey.regions
        for array in region.arrays
        if array.local and array.local.zeroed and not _is_written_first(sums, region)
    }


def cleared(function: ir.Function, memories: set[ir.Memory], size: Shape) -> ir.Function:
    """The function with an items loop that clears each of these memories where it begins."""
    *leading, width = axes(size)

    def clear(statement: ir.Statement) -> ir.Body | None:
        local = statement.detail if isinstance(statement, ir.Value) else None
        if not isinstance(local, marks.Local) or local.memory not in memories:
            return None
        builder, memory, items = Builder(), local.memory, math.prod(leading) * width
        row, column = ir.Value("row", ir.I64), ir.Value("column", ir.I64)
        item, zero = builder.op("add", builder.op("mul", row, width), column), memory.type
        whole = memory.size - memory.size % items
        if whole:
            with builder.counting(0, whole, items) as start:
                builder.store(memory, builder.op("add", start, item), builder.constant(0, zero))
        if whole < memory.size:
            with builder.when(builder.op("lt", item, memory.size - whole)):
                builder.store(memory, builder.op("add", item, whole), builder.constant(0, zero))
        return [ir.Items(row, column, builder.constant(width), builder.body, barrier=True)]

    return replace(function, body=rewritten(function.body, clear)) if memories else function


def _is_written_first(sums: Polynomials, region: Region) -> bool:
    stores: list[Access] = []
    for access in region.accesses:
        if access.kind != Kind.STORE:
            nearest = dict.fromkeys([*stores[:1], *stores[:-_MOST_WRITERS:-1]])
            if not any(_covers(sums, store, access) for store in nearest):
                return False
        elif len(access.values) == 1 + (access.array.dtype.kind == "c"):
            stores.append(access)
    return True


def _covers(sums: Polynomials, store: Access, read: Access) -> bool:
    """Whether some item is sure to have made the store, to the cell of the read."""
    (target,), (cell,) = (sums.subscripts(x) or (None,) for x in (store, read))
    if target is None or cell is None:
        return False
    guards, items = store.place.guards, store.place.items
    if target == cell and guards == read.place.guards[: len(guards)]:
        return True
    if not items or not items.barrier or store.phase == read.phase:
        return False
    outside = guards.index(items)
    needs = [x for guard in guards[outside:] for x in sums.constraints(guard)]
    if guards[:outside] != read.place.guards[:outside] or None in needs:
        return False

    def other(total: Sum) -> Sum:
        return sums.renamed(total, ITEM - 1)

    item = [sums.of(items.row), sums.of(items.column)]
    facts = (x for g in (*read.place.guards, *read.place.checks) for x in sums.constraints(g))
    known = sums.relevant([cell, *(x.total for x in needs if x)], facts)
    defined = sums.relevant([x.total for x in needs if x], ())
    known += [Constraint(other(x.total)) for x in defined]
    failures = [
        Constraint(plus({ONE: -1}, other(need.total), -sign))
        for need in filter(None, needs)
        for sign in (1, -1)[: 1 + need.exact]
    ]
    for witness in _witnesses(sums, target, cell, item):
        chosen = [
            Constraint(plus(other(x), y, -1), True) for x, y in zip(item, witness, strict=True)
        ]
        if all(impossible([*known, *chosen, failure]) for failure in failures):
            return True
    return False


def _witnesses(sums: Polynomials, target: Sum, cell: Sum, item: list[Sum]) -> Iterator[list[Sum]]:
    """Rows and columns for which `target` is `cell`, whether or not the group has those items."""
    steps = [target.get(min(x), 0) for x in item]
    rest = plus(plus(target, item[0], -steps[0]), item[1], -steps[1])
    if sums.level(rest) >= ITEM or not any(steps):
        return
    wanted = plus(cell, rest, -1)
    major = int(abs(steps[1]) > abs(steps[0]))
    large, small = steps[major], steps[1 - major]
    coarse = {term: c // large for term, c in wanted.items() if term and not c % large}
    for constant in (wanted.get(ONE, 0) // large + k for k in (0, 1)):
        left = plus(wanted, plus(coarse, constant), -large)
        if not left or (small and not any(c % small for c in left.values())):
            pair = [plus(coarse, constant), {term: c // small for term, c in left.items()}]
            yield pair[::-1] if major else pair
