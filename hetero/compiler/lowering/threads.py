"""The lowering for GPUs: each item is a thread, and all of them run the group's own code."""

from dataclasses import replace

from hetero.compiler import ir
from hetero.compiler.ir import Value
from hetero.compiler.lowering.ranges import Ranges, without, worth_copying
from hetero.compiler.lowering.scalar import Lowering
from hetero.compiler.lowering.wraps import unwrapped
from hetero.language.groups import Shape


class ItemsAsThreads(Lowering):
    def __init__(self, function: ir.Function, size: Shape, lanes: int) -> None:
        super().__init__(function, size, lanes)
        self.copies = self.rows * self.width
        self._item = self.ir.effect("item", ir.I64)
        self._in_items = False
        statements = list(ir.walk(function.body))
        self._can_fault = any(isinstance(statement, ir.Check) for statement in statements)
        written = (ir.accessed(statement) for statement in statements if ir.writes(statement))
        self._written_spaces = {memory.space for memory in written if memory}

    def place(self, memory: ir.Memory) -> ir.Memory:
        return replace(memory, space="private") if memory.space == "item" else memory

    def items(self, loop: ir.Items) -> None:
        builder, op = self.ir, self.ir.op
        row, column = builder.constant(0), self._item
        if self.rows > 1:
            narrow = builder.cast(self._item, ir.Type("u", 32))
            row, column = (builder.cast(op(x, narrow, self.width), ir.I64) for x in ("quot", "rem"))
        self.values[loop.row], self.values[loop.column] = row, column
        stop = self.value(loop.stop)

        # A thread that faults skips the items loops from then on, but still comes to the barriers.
        outer, self._in_items = self.abandon, True
        with builder.block() as self.abandon:
            if stop is not builder.constant(self.width):
                builder.exit_if(op("le", stop, column), self.abandon)
            if self._can_fault:
                builder.exit_if(self.has_faulted(builder.constant(0)), self.abandon, rare=True)
            self._checked_body(loop)
        self.abandon, self._in_items = outer, False
        if loop.barrier:
            builder.emit(ir.Barrier())

    def _checked_body(self, loop: ir.Items) -> None:
        """With its checks made first and together, a thread can have all its loads under way."""
        sure, _ = Ranges(self.ir, loop, self.value, self.rows).proofs()
        loop, ahead = without(loop, sure), len(self.ir.body)
        if found := unwrapped(loop, self):
            interior, holds = found
            sure, proof = Ranges(self.ir, interior, self.value, None).proofs()
            if worth_copying(interior, proof, len(proof.checks)):
                at_edge = self.ir.op("not", self.ir.op("and", holds, proof.condition))
                self.ir.forget(ahead)  # or the edge's divisions would be made by all
                lean = self.nested(without(interior, sure | proof.checks).body)
                with self.ir.inside() as edge:
                    self._with_lean_copy(loop)
                self.ir.emit(ir.If(at_edge, edge, lean))
                return
        self._with_lean_copy(loop)

    def _with_lean_copy(self, loop: ir.Items) -> None:
        _, proof = Ranges(self.ir, loop, self.value, None).proofs()
        if not worth_copying(loop, proof, len(proof.checks)):  # a test of 64 bits takes two
            self.body(loop.body)
            return
        general, lean = self.nested(loop.body), self.nested(without(loop, proof.checks).body)
        self.ir.emit(ir.If(self.ir.op("not", proof.condition), general, lean, rare=True))

    def access(self, statement: Value | ir.Store, memory: ir.Memory) -> None:
        if not self._in_items and ir.writes(statement):
            self._write_once(statement, memory)
        elif memory in self.extras.spilled:
            offset = self.value(ir.operands(statement)[0])
            first = self.in_scratch(memory, offset)
            self.copy_access(statement, self.memory(memory), self.ir.op("add", first, self._item))
        else:
            self.copy_access(statement, self.memory(memory))
        if not self._in_items and memory.space in self._written_spaces:
            self.ir.emit(ir.Barrier())

    def _write_once(self, statement: Value | ir.Store, memory: ir.Memory) -> None:
        """The group's own write is made by its first thread, which shares an atomic's result."""
        builder, first = self.ir, self.ir.constant(0)
        with builder.when(builder.op("eq", self._item, first)):
            self.copy_access(statement, memory)
            if isinstance(statement, Value):
                shared = ir.Memory("local", statement.type, 1)
                builder.store(shared, first, self.values[statement])
        if isinstance(statement, Value):
            builder.emit(ir.Barrier())
            self.values[statement] = builder.load(shared, first)
