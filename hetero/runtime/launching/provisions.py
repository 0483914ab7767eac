"""The tables and the scratch memory of a prepared launch; see `hetero.compiler.lowering.extras`."""

import weakref
from typing import Any, NamedTuple

import numpy as np

from hetero.compiler.program import Program
from hetero.runtime.commands.copies import Copies
from hetero.runtime.commands.stream import Stream
from hetero.runtime.memory.heap import Allocation

_AMPLE_BYTES, _MOST_BYTES = 1 << 25, 1 << 30
"""Scratch memory takes the first, or up to the second if the device would otherwise be idle."""
_GROUPS_A_THREAD = 4

_scratches: weakref.WeakValueDictionary[int, Allocation] = weakref.WeakValueDictionary()
"""Each device's largest. Its launches run one after another, so they can all use the same."""


class Provisions(NamedTuple):
    allocations: tuple[Allocation, ...] = ()
    memories: tuple[Any, ...] = ()
    """What a launch passes after its arguments."""
    groups: int = 0
    """How many at a time the scratch memory has room for; 0 if there is none."""


def provide(stream: Stream, program: Program) -> Provisions:
    allocations, groups = [], 0
    for contents in program.facts.tables:
        allocations.append(table := stream.allocate(len(contents)))
        Copies(stream).fill(table, 0, np.frombuffer(contents, np.uint8).copy())
    if region := program.scratch_bytes:
        wanted = max(_AMPLE_BYTES // region, _GROUPS_A_THREAD * stream.queue.width)
        groups = max(1, min(wanted, _MOST_BYTES // region))
        allocations += [_scratch(stream, groups * region)] * program.facts.scratch_types
    return Provisions(tuple(allocations), tuple(x.memory for x in allocations), groups)


def _scratch(stream: Stream, nbytes: int) -> Allocation:
    found = _scratches.get(id(stream.heap))
    if found is None or found.nbytes < nbytes:
        found = _scratches[id(stream.heap)] = stream.allocate(nbytes)
    return found
