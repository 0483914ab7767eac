"""What the lowerings share: copying scalar code, and the report of a fault."""

import math
from abc import ABC, abstractmethod

from hetero.compiler import faults, ir
from hetero.compiler.ir import U64, Value
from hetero.compiler.lowering.extras import extras_of
from hetero.compiler.lowering.merges import VeilingBuilder
from hetero.compiler.lowering.remainders import SparingBuilder
from hetero.language.groups import Shape, axes


class _Builder(SparingBuilder, VeilingBuilder):
    pass


class Lowering(ABC):
    """Copies a function statement by statement, with hooks for what a device does its own way."""

    copies: int
    """How many indices of a group have scratch memory at once."""

    def __init__(self, function: ir.Function, size: Shape, lanes: int) -> None:
        self.function, self.lanes = function, lanes
        *leading, self.width = axes(size)
        self.rows = math.prod(leading)
        self.ir = _Builder()
        self.values: dict[Value, Value] = {}
        self.extras = extras = extras_of(function)
        self._scratch = {type_: ir.Memory("global", type_) for type_ in extras.scratch_types}
        self._tables = {table: ir.Memory("global", table.type) for table in extras.tables}
        in_scratch = *extras.spilled, *extras.of_teams
        self.memories = self._tables | {x: self._scratch[x.type] for x in in_scratch}
        self._group = self.ir.effect("group", ir.I64)
        self.report = ir.Memory("private", U64, 3 * lanes)
        """A fault's headline, value and limit, a row each, with a column for each lane."""
        self.abandon = ir.Label()
        """Where a scalar fault jumps to."""

    @abstractmethod
    def items(self, loop: ir.Items) -> None: ...

    @abstractmethod
    def place(self, memory: ir.Memory) -> ir.Memory:
        """The memory that stands for one that the kernel allocated."""

    @abstractmethod
    def access(self, statement: Value | ir.Store, memory: ir.Memory) -> None:
        """Emit a load, a store or an atomic."""

    def run(self, checked: bool) -> ir.Function:
        function, builder = self.function, self.ir
        memories = *function.memories, *self._tables.values(), *self._scratch.values()
        scalars = *function.scalars, *[ir.I64] * bool(self._scratch)
        function = ir.Function(memories, scalars, function.body)
        if not checked:
            self.body(function.body)
            return ir.Function(function.memories, function.scalars, builder.body)
        status = ir.Memory("global", U64)
        sequence = Value("scalar", U64, (), len(function.scalars))
        for lane in range(self.lanes):
            builder.store(self.report, builder.constant(lane), builder.constant(faults.CLEAN, U64))
        with builder.block(self.abandon):
            faulted = builder.load(status, builder.constant(0))
            cancelled = builder.op("lt", faulted, faults.number(builder, status, sequence))
            builder.exit_if(cancelled, self.abandon, rare=True)
            self.body(function.body)
        if any(isinstance(statement, ir.Check) for statement in ir.walk(function.body)):
            self._file_reports(status, sequence)
        return ir.Function((*function.memories, status), (*function.scalars, U64), builder.body)

    def in_scratch(self, memory: ir.Memory, offset: Value) -> Value:
        """Where the first of a group's copies of an element lies. The others follow it."""
        op, size, extras = self.ir.op, memory.type.bits // 8, self.extras
        start = (extras.team_bytes + extras.spilled[memory] * self.copies) // size
        first = self.ir.broadcast(op("add", self._region(size), start), offset.type.lanes)
        return op("add", first, op("mul", offset, self.copies))

    def _region(self, unit: int) -> Value:
        """Where the group's scratch memory starts, in units of so many bytes."""
        length = self.extras.team_bytes + self.extras.scratch_bytes * self.copies
        return self.ir.op("mul", self._group, length // unit)

    def _file_reports(self, status: ir.Memory, sequence: Value) -> None:
        builder = self.ir
        for lane in builder.each(self.lanes):
            with builder.when(self.has_faulted(lane), rare=True):
                offsets = [builder.op("add", lane, row * self.lanes) for row in range(3)]
                report = [builder.load(self.report, offset) for offset in offsets]
                faults.record(builder, status, faults.number(builder, status, sequence), report)

    def has_faulted(self, lane: Value) -> Value:
        return self.ir.op("ne", self.ir.load(self.report, lane), faults.CLEAN)

    def value(self, old: Value) -> Value:
        if old.op == "constant":
            return self.ir.constant(old.detail, old.type)
        return old if old.op == "scalar" else self.values[old]

    def memory(self, old: ir.Memory) -> ir.Memory:
        if old.space != "global" and old not in self.memories:
            self.memories[old] = self.place(old)
        return self.memories.get(old, old)

    def body(self, body: ir.Body) -> None:
        for statement in body:
            self.statement(statement)

    def nested(self, body: ir.Body) -> ir.Body:
        with self.ir.inside() as copy:
            self.body(body)
        return copy

    def statement(self, statement: ir.Statement) -> None:
        builder = self.ir
        builder.span = getattr(statement, "span", builder.span)
        match statement:
            case Value() | ir.Store() if memory := ir.accessed(statement):
                self.access(statement, memory)
            case Value("group"):
                skipped = Value("scalar", ir.I64, (), len(self.function.scalars))
                self.values[statement] = builder.op(
                    "add", self._group, skipped if self._scratch else 0
                )
            case Value("region"):
                self.values[statement] = self._region(1)
            case Value("read"):
                self.values[statement] = builder.effect(
                    statement.op, statement.type, detail=statement.detail
                )
            case Value(op, result, args, detail):
                self.values[statement] = builder.op(
                    op, *map(self.value, args), to=result, detail=detail
                )
            case ir.Assign(variable, value):
                builder.assign(variable, self.value(value))
            case ir.If(condition, then, otherwise, rare):
                builder.emit(
                    ir.If(self.value(condition), self.nested(then), self.nested(otherwise), rare)
                )
            case ir.Block(label, body, results):
                builder.emit(ir.Block(label, self.nested(body), results))
            case ir.Loop(body):
                builder.emit(ir.Loop(self.nested(body)))
            case ir.Items():
                self.items(statement)
            case ir.Check():
                self._check(statement)
            case _:
                builder.emit(statement)

    def _check(self, check: ir.Check) -> None:
        builder = self.ir
        value, limit = (builder.cast(self.value(x), U64) for x in (check.value, check.limit))
        when = self.value(check.when) if check.when else builder.constant(True, ir.BOOL)
        with builder.when(builder.op("le", limit, value), rare=True), builder.when(when, rare=True):
            headline = faults.headline(builder, self.value(check.key), check.site)
            for row, word in enumerate((headline, value, limit)):
                builder.store(self.report, builder.constant(row * self.lanes), word)
            builder.emit(ir.Exit(self.abandon))

    def copy_access(
        self, statement: Value | ir.Store, memory: ir.Memory, at: Value | None = None
    ) -> None:
        """Emit a scalar access to `memory`, at the statement's own offset unless given another."""
        offset, *operands = map(self.value, ir.operands(statement))
        offset = at or offset
        if isinstance(statement, ir.Store):
            self.ir.store(memory, offset, *operands)
        elif statement.op == "load":
            self.values[statement] = self.ir.load(memory, offset)
        else:
            self.values[statement] = self.atomic(statement, memory, offset, operands)

    def atomic(
        self, atomic: Value, memory: ir.Memory, offset: Value, operands: list[Value]
    ) -> Value:
        """Emit a scalar atomic. On memory that no other thread sees, a load and a store will do."""
        builder, op = self.ir, self.ir.op
        if memory.space != "private":
            return builder.effect(atomic.op, atomic.type, offset, *operands, detail=memory)
        old, new = op("bitcast", builder.load(memory, offset), to=atomic.type), operands[-1]
        match atomic.op.removeprefix("atomic_"):
            case "add":
                new = op("add", old, new)
            case "min":
                new = op("select", op("lt", new, old), new, old)
            case "max":
                new = op("select", op("lt", old, new), new, old)
            case "cas":
                new = op("select", op("eq", old, operands[0]), new, old)
        builder.store(memory, offset, op("bitcast", new, to=memory.type))
        return old
