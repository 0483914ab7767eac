"""The lowering for CPUs: one thread runs a group, and its items loops are loops."""

from hetero.compiler import ir
from hetero.compiler.ir import Value
from hetero.compiler.lowering.scalar import Lowering
from hetero.compiler.lowering.vectors import Vectorizer


class ItemsAsLoops(Lowering):
    """A group stops at its first fault, which has its lowest key, since items run in order."""

    _position: Value
    """Where the current item, or the first of a vector of them, lies in `item` memory."""

    def place(self, memory: ir.Memory) -> ir.Memory:
        copies = {"item": self.rows * self._pitch, "private": self.lanes}.get(memory.space, 1)
        return ir.Memory("private", memory.type, memory.size * copies)

    @property
    def _pitch(self) -> int:
        """A row of `item` memory, with room for a vector that starts at its last item."""
        return self.width + (self.lanes if self.lanes > 1 else 0)

    def locate(self, memory: ir.Memory, offset: Value) -> Value:
        """Where the first lane finds an element that each item has its own copy of."""
        op = self.ir.op
        if memory.space == "private":
            return op("mul", offset, self.lanes)
        position = self.ir.broadcast(self._position, offset.type.lanes)
        return op("add", op("mul", offset, self.rows * self._pitch), position)

    def items(self, loop: ir.Items) -> None:
        builder, op = self.ir, self.ir.op
        start, stop = self.value(loop.start), self.value(loop.stop)
        for row in builder.each(self.rows):
            with builder.counting(start, stop, self.lanes) as column:
                self.values[loop.row], self.values[loop.column] = row, column
                self._position = op("add", op("mul", row, self._pitch), column)
                if self.lanes == 1:
                    self.body(loop.body)
                else:
                    Vectorizer(self, loop).run()

    def access(self, statement: Value | ir.Store, memory: ir.Memory) -> None:
        offset = self.value(ir.operands(statement)[0])
        if memory.space == "item":
            offset = self.locate(memory, offset)
        self.copy_access(statement, self.memory(memory), offset)
