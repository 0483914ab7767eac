"""Maps a group's items loops onto a device: to threads, to a plain loop, or to vectors."""

from collections import Counter

from hetero.compiler import ir
from hetero.compiler.lowering.loops import ItemsAsLoops
from hetero.compiler.lowering.threads import ItemsAsThreads
from hetero.compiler.target import Target
from hetero.language.groups import Shape, axes

__all__ = ["lower", "most_lanes"]

_MOST_LANES = 16  # that OpenCL has types for
_VAST = 6000
"""So many operations on floats have work enough to hide latency in vectors of one register, which
spill less and compile in half the time."""


def lower(function: ir.Function, size: Shape, target: Target, *, checked: bool) -> ir.Function:
    """The function without `Items` and `Check`. If `checked`, it takes the status and a number."""
    if target.work_items:
        return ItemsAsThreads(function, size, 1).run(checked)
    lanes = _lanes(function, size, target.lanes)
    return ItemsAsLoops(function, size, lanes, fixed=target.fixed_lanes).run(checked)


def most_lanes(target: Target) -> int:
    return target.lanes * (2 if 1 < target.lanes < _MOST_LANES else 1)


def _lanes(function: ir.Function, size: Shape, lanes: int) -> int:
    """A kernel that mostly computes in float32 fills as many registers with twice the lanes."""
    statements = list(ir.walk(function.body))
    types = Counter(statement.type for statement in statements if isinstance(statement, ir.Value))
    if lanes > 2 and types[ir.F32] + types[ir.F64] > _VAST:
        return lanes // 2
    accesses = sum(1 for statement in statements if ir.accessed(statement))
    fits = 1 < lanes < _MOST_LANES and (size == 1 or axes(size)[-1] % (2 * lanes) == 0)
    return 2 * lanes if fits and types[ir.F32] > 4 * (accesses + types[ir.F64]) else lanes
