"""The lowering for CPUs: one thread runs a group, and its items loops are loops."""

from dataclasses import replace
from typing import Literal, TypeAlias

from hetero.compiler import ir
from hetero.compiler.ir import Value
from hetero.compiler.lowering.inner_loops import for_vectors
from hetero.compiler.lowering.lanes import LaneLowering, Short
from hetero.compiler.lowering.ranges import Ranges, unconditional, without, worth_copying
from hetero.compiler.lowering.vectors import Vectorizer
from hetero.compiler.lowering.widths import break_even
from hetero.compiler.lowering.wraps import Wraps
from hetero.language.groups import Shape

Manner: TypeAlias = Short | Literal["scalar"]

_MANY_CHECKS = 6
"""With so many, as in a stencil, the end of each row is worth a lean copy of its own."""
_HOST_OF_CHECKS = 100
"""With so many, compiling them as vectors would take seconds."""
_GATHER = 8
"""What a subscript that wraps round costs, in checks."""
_SMALL = 200
"""The most statements for which a scalar copy is worth compiling beside the vectors."""


class ItemsAsLoops(LaneLowering):
    """A group stops at its first fault, which has its lowest key, since items run in order."""

    _position: Value
    """Where the current item, or the first of a vector of them, lies in `item` memory."""

    def __init__(self, function: ir.Function, size: Shape, lanes: int, *, fixed: bool) -> None:
        """Unless the lanes are `fixed`, each loop may go without them."""
        super().__init__(function, size, lanes)
        self._fixed, self.copies = fixed, lanes

    def run(self, checked: bool) -> ir.Function:
        if self.lanes > 1:
            for memory in dict.fromkeys(map(ir.accessed, ir.walk(self.function.body))):
                if memory and self.memory(memory).space != "global":
                    self._define_for_idle_lanes(memory)
        return super().run(checked)

    def _define_for_idle_lanes(self, memory: ir.Memory) -> None:
        """Clear the cells that idle lanes read and nothing writes.

        A compiler may take one undefined lane of a divisor as leave to spoil all the others.
        """
        builder, placed = self.ir, self.memory(memory)
        zero = builder.constant(0, memory.type)
        if memory.space == "local":
            builder.store(placed, builder.constant(0), zero)
        elif memory.space == "private" or self.width % self.lanes:
            with builder.counting(0, placed.size) as offset:
                builder.store(placed, offset, zero)

    def place(self, memory: ir.Memory) -> ir.Memory:
        copies = {"item": self.rows * self._pitch, "private": self.lanes}.get(memory.space, 1)
        return ir.Memory("private", memory.type, memory.size * copies)

    @property
    def _pitch(self) -> int:
        """A row of `item` memory, with room for a vector that starts at its last item."""
        return self.width + (self.lanes if self.lanes > 1 else 0)

    def locate(self, memory: ir.Memory, offset: Value) -> Value:
        op = self.ir.op
        if memory in self.extras.spilled:
            return self.in_scratch(memory, offset)
        if memory.space == "private":
            return op("mul", offset, self.lanes)
        position = self.ir.broadcast(self._position, offset.type.lanes)
        return op("add", op("mul", offset, self.rows * self._pitch), position)

    def items(self, loop: ir.Items) -> None:
        """Whole vectors that are sure to be in range go to a lean copy of the loop.

        A check costs the compiler several times more on a vector than on a scalar. So the copy that
        has the checks is scalar if it is only there to find a fault, or if they are very many.
        """
        builder, op = self.ir, self.ir.op
        zero, stop = builder.constant(0), self.value(loop.stop)
        self.values[loop.row] = zero
        ahead = len(builder.body)
        sure, proof = Ranges(builder, loop, self.value, self.rows).proofs()
        general = without(loop, sure)
        saved = (wraps := Wraps(general)).gathers_saved if self.rows == 1 else 0
        if saved > 0 and worth_copying(general, proof, _GATHER * saved):
            builder.forget(ahead)
            vast = len(proof.checks) >= _HOST_OF_CHECKS
            self._in_stretches(general, wraps, "scalar" if vast else "last")
            return
        accessed = map(ir.accessed, ir.walk(loop.body) if self.lanes > 1 else ())
        masks = sum(1 for memory in accessed if memory and memory.space == "global")
        lean = without(general, proof.checks) if worth_copying(general, proof, masks) else None
        few = self._few(lean or general)
        if few >= self.lanes or (stop.op == "constant" and stop.detail <= few):
            end_of_lean = op("select", proof.condition, stop, zero) if lean else zero
            for row in builder.each(self.rows):
                self._sweep(without(general, proof.checks), row, zero, end_of_lean, "scalar")
                self._sweep(general, row, end_of_lean, stop, "scalar")
            return

        end_of_whole, end = op("and", stop, -self.lanes), stop
        if few and end_of_whole is not stop and _is_small_with_loops(general):
            end = op("select", op("le", op("sub", stop, end_of_whole), few), end_of_whole, stop)
            end = op("select", op("le", zero, stop), end, stop)
        end_of_lean = resumption = zero
        rest: Manner = "none" if end_of_whole is stop else "last"
        if lean:
            holds = op("and", proof.condition, op("le", zero, stop))
            end_of_lean = resumption = op("select", holds, end_of_whole, zero)
            if len(proof.checks) >= _HOST_OF_CHECKS:
                rest = "scalar"
                builder.forget(ahead)  # or as many offsets would stay live all through the loop
            elif len(proof.checks) >= _MANY_CHECKS:
                resumption = op("select", holds, end, zero)
                rest = "scalar" if proof.checks <= unconditional(general) else rest

        end = stop if rest == "scalar" else end
        for row in builder.each(self.rows):
            self._sweep(without(general, proof.checks), row, zero, end_of_lean, "none")
            self._sweep(without(general, proof.checks), row, end_of_lean, resumption, "all")
            self._sweep(general, row, resumption, end, rest)
            self._sweep(without(general, frozenset()), row, end, stop, "scalar")

    def _few(self, loop: ir.Items) -> int:
        """The most items that are better run one by one than as a vector."""
        if self.lanes == 1 or self._fixed:
            return int(self.lanes == 1)
        return int(break_even(for_vectors(loop), self.lanes))

    def _in_stretches(self, loop: ir.Items, wraps: Wraps, rest: Manner) -> None:
        """Lean vectors up to each wrap, and then one of the general kind."""
        builder, op, stop = self.ir, self.ir.op, self.value(loop.stop)
        row, position = builder.constant(0), ir.Variable(ir.I64)
        first, last = Value("given", ir.I64), Value("given", ir.I64)
        builder.assign(position, 0)
        with builder.block() as done:
            with builder.inside() as turn:
                start = builder.read(position)
                builder.exit_if(op("le", stop, start), done)
                holds, length = wraps.stretch(self, start, stop)
                end = op("add", start, op("and", length, -self.lanes))
                self.values[first], self.values[last] = start, end
                stretch = replace(wraps.loop, stop=last)
                sure, proof = Ranges(builder, stretch, self.value, 1, first).proofs()
                holds = op("and", holds, op("or", proof.condition, op("eq", start, end)))
                end, after = op("select", holds, end, start), op("add", end, self.lanes)
                after = op("select", op("and", holds, op("lt", after, stop)), after, stop)
                self._sweep(without(stretch, sure | proof.checks), row, start, end, "none")
                self._sweep(loop, row, end, after, rest)
                builder.assign(position, after)
            builder.emit(ir.Loop(turn))

    def _sweep(self, loop: ir.Items, row: Value, start: Value, stop: Value, short: Manner) -> None:
        if start is stop:
            return
        op, wraps = self.ir.op, self.width.bit_count() == 1
        with self.ir.counting(start, stop, 1 if short == "scalar" else self.lanes) as column:
            self.values[loop.row], self.values[loop.column] = row, column
            place = op("and", column, self.width - 1) if wraps else column
            self._position = op("add", op("mul", row, self._pitch), place)
            if self.lanes == 1 or short == "scalar":
                self.body(loop.body)
            else:
                Vectorizer(self, for_vectors(loop), short).run()

    def access(self, statement: Value | ir.Store, memory: ir.Memory) -> None:
        offset = self.value(ir.operands(statement)[0])
        if memory.space == "item" or memory in self.extras.spilled:
            offset = self.locate(memory, offset)
        self.copy_access(statement, self.memory(memory), offset)


def _is_small_with_loops(loop: ir.Items) -> bool:
    """Without loops, the end of a row takes too little time to matter."""
    statements = list(ir.walk(loop.body))
    return len(statements) <= _SMALL and any(isinstance(x, ir.Loop) for x in statements)
