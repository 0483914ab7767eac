"""The lowering for CPUs: one thread runs a group, and its items loops are loops."""

from hetero.compiler import ir
from hetero.compiler.ir import Value
from hetero.compiler.lowering.ranges import Ranges, without, worth_copying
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
        """Whole vectors that are sure to be in range go to a lean copy of the loop."""
        builder, op = self.ir, self.ir.op
        start, stop = self.value(loop.start), self.value(loop.stop)
        self.values[loop.row] = builder.constant(0)
        sure, proof = Ranges(builder, loop, self.value, self.rows).proofs()
        general = without(loop, sure)
        end_of_whole = op("sub", stop, op("and", op("sub", stop, start), self.lanes - 1))

        accessed = map(ir.accessed, ir.walk(loop.body) if self.lanes > 1 else ())
        masks = sum(1 for memory in accessed if memory and memory.space == "global")
        lean, handover = general, start
        if worth_copying(general, proof, masks):
            lean = without(loop, sure | proof.checks)
            handover = op(
                "select", op("and", proof.condition, op("le", start, stop)), end_of_whole, start
            )
        for row in builder.each(self.rows):
            self._sweep(lean, row, start, handover, whole=True)
            self._sweep(
                general, row, handover, stop, whole=handover is start and end_of_whole is stop
            )

    def _sweep(self, loop: ir.Items, row: Value, start: Value, stop: Value, *, whole: bool) -> None:
        if start is stop:
            return
        with self.ir.counting(start, stop, self.lanes) as column:
            self.values[loop.row], self.values[loop.column] = row, column
            self._position = self.ir.op("add", self.ir.op("mul", row, self._pitch), column)
            if self.lanes == 1:
                self.body(loop.body)
            else:
                Vectorizer(self, loop, whole=whole).run()

    def access(self, statement: Value | ir.Store, memory: ir.Memory) -> None:
        offset = self.value(ir.operands(statement)[0])
        if memory.space == "item":
            offset = self.locate(memory, offset)
        self.copy_access(statement, self.memory(memory), offset)
