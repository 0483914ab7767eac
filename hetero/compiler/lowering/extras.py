"""The memories that a launch passes after its arguments: constant tables, and scratch memory.

An index's largest private arrays go to scratch memory, until the others are few enough for a stack
or for a GPU's registers and cache. Each group of a launch has a region of its own there, which
begins with its `team` memory.
"""

from typing import NamedTuple

from hetero.compiler import ir

PRIVATE_BYTES = 1 << 14
"""The most that an index keeps out of scratch memory."""
_ALIGNMENT = 64


class Extras(NamedTuple):
    tables: tuple[ir.Memory, ...]
    spilled: dict[ir.Memory, int]
    """Where each starts, in bytes for one index."""
    scratch_bytes: int
    """For one index."""
    of_teams: tuple[ir.Memory, ...]

    @property
    def team_bytes(self) -> int:
        """For one group."""
        return max(map(aligned_bytes, self.of_teams), default=0)

    @property
    def scratch_types(self) -> tuple[ir.Type, ...]:
        """The scratch memory is passed once for each."""
        return tuple(dict.fromkeys(memory.type for memory in (*self.spilled, *self.of_teams)))


def extras_of(function: ir.Function) -> Extras:
    memories = [x for x in dict.fromkeys(map(ir.accessed, ir.walk(function.body))) if x]
    spilled, private_bytes, scratch_bytes = {}, 0, 0
    for memory in sorted((x for x in memories if x.space == "private"), key=_bytes):
        private_bytes += _bytes(memory)
        if private_bytes > PRIVATE_BYTES:
            spilled[memory] = scratch_bytes
            scratch_bytes += aligned_bytes(memory)
    tables, of_teams = (tuple(x for x in memories if x.space == y) for y in ("table", "team"))
    return Extras(tables, spilled, scratch_bytes, of_teams)


def aligned_bytes(memory: ir.Memory) -> int:
    return -(-_bytes(memory) // _ALIGNMENT) * _ALIGNMENT


def _bytes(memory: ir.Memory) -> int:
    return memory.size * memory.type.bits // 8
