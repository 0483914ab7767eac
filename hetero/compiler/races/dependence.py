"""Finds what can decide which cells a kernel touches: some scalars, or the contents of arrays."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from hetero.compiler import ir
from hetero.compiler.ir import Value


class Dependence:
    """The sources of each value, as the bits of an int: the scalars, and then the memories.

    The result of an atomic depends on one more source, `order`, which is that of the threads.
    """

    def __init__(self, function: ir.Function, *, through_control: bool = True) -> None:
        """Without `through_control`, neither branches nor subscripts pass anything on."""
        self._scalars = len(function.scalars)
        self.bits = {x: 1 << k for k, x in enumerate(function.memories, self._scalars)}
        self.order = 1 << self._scalars + len(function.memories)
        self.control: dict[ir.Statement, int] = {}
        """What decides whether an access, a check or a mark is reached."""
        self.stored = 0
        """The sources of what is stored in the launch's memories."""
        self._follows = -through_control
        self._sources: dict[Any, int] = defaultdict(int)
        self._changed = True
        while self._changed:
            self._changed = False
            self._visit(function.body, 0, {})

    def of(self, *values: Value) -> int:
        sources = 0
        for value in values:
            sources |= 1 << value.detail if value.op == "scalar" else self._sources.get(value, 0)
        return sources

    def scalars(self, sources: int) -> list[int]:
        return [k for k in range(self._scalars) if sources >> k & 1]

    def contents(self, memories: Iterable[ir.Memory | None]) -> int:
        """The sources that are the contents of some memories, or the order of the threads."""
        return self.order | sum(self.bits.get(x, 0) for x in set(memories) if x)

    def _visit(self, body: ir.Body, around: int, exits: dict[ir.Label, int]) -> None:
        """`exits` has, for each open block, what may have led out of it so far."""
        control = _joined(around, exits)
        for statement in body:
            if type(statement) is Value and not ir.accessed(statement):
                read = self._sources[statement.detail] if statement.op == "read" else 0
                self._sources[statement] = read | self.of(*statement.args)
                if statement.op == "mark":
                    self.control[statement] = control
            elif memory := ir.accessed(statement):
                self._access(statement, memory, control)
            elif isinstance(statement, ir.Assign):
                self._widen(statement.variable, self.of(statement.value) | control)
            elif isinstance(statement, ir.Check):
                self.control[statement] = control
            elif isinstance(statement, ir.Exit):
                exits[statement.label] = exits.get(statement.label, 0) | control
            else:
                self._enter(statement, control, exits)
                control = _joined(around, exits)

    def _enter(self, statement: ir.Statement, control: int, exits: dict[ir.Label, int]) -> None:
        if isinstance(statement, ir.Loop):  # what ends one turn decides on the next
            self._visit(statement.body, control | self._sources[statement], exits)
            self._widen(statement, _joined(0, exits))
            return
        control |= self.of(*ir.operands(statement)) & self._follows
        for body in ir.bodies(statement):
            self._visit(body, control, exits)
        if isinstance(statement, ir.Block):
            exits.pop(statement.label, None)

    def _access(self, statement: ir.Statement, memory: ir.Memory, control: int) -> None:
        offset, *operands = ir.operands(statement)
        where, self.control[statement] = self.of(offset) & self._follows, control
        is_atomic = isinstance(statement, Value) and ir.writes(statement)
        if ir.writes(statement) and memory.space != "global":
            self._widen(memory, where | control | self.of(*operands) | self.order * is_atomic)
        elif isinstance(statement, ir.Store):
            self.stored |= self.of(*operands)
        if is_atomic:
            self._sources[statement] = self.order
        elif isinstance(statement, Value):
            self._sources[statement] = where | self.bits.get(memory, self._sources[memory])

    def _widen(self, holder: Any, sources: int) -> None:
        self._changed |= bool(sources & ~self._sources[holder])
        self._sources[holder] |= sources


def _joined(sources: int, exits: dict[ir.Label, int]) -> int:
    for more in exits.values():
        sources |= more
    return sources
