"""Runs the body of an items loop for a vector of items at once, in the manner of ISPC.

A value with a stride is kept as one scalar, that of lane 0; any other is a vector. The mask of the
active lanes follows divergent control flow. Code that touches memory or loops runs only while some
lane is active, so its uniform parts can stay scalar.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from hetero.compiler import ir
from hetero.compiler.ir import BOOL, Value
from hetero.compiler.lowering import vector_memory
from hetero.compiler.lowering.divergence import ACROSS_LANES
from hetero.compiler.lowering.lanes import LaneLowering, Lanes, Short, has_checks
from hetero.compiler.selects import cost, is_cheap


class Vectorizer(Lanes):
    def __init__(self, outer: LaneLowering, loop: ir.Items, short: Short) -> None:
        super().__init__(outer, loop, short)
        self._variables: dict[ir.Variable, ir.Variable] = {}
        self._waiting: dict[ir.Label, ir.Variable] = {}
        self._blended: dict[ir.Variable, int | None] = {}
        """The results of divergent blocks, with the loop depth of those not yet assigned."""
        self._depth = 0
        self._depths: dict[ir.Label, int] = {}
        """How many loops are around each divergent block."""

    def run(self) -> None:
        """Emit one turn of the loop."""
        builder, op, outer = self.ir, self.ir.op, self.outer
        left = op("sub", outer.value(self._loop.stop), outer.value(self._loop.column))
        partial = builder.constant(False, BOOL) if self._whole else op("lt", left, self.lanes)
        builder.assign(self.intact, op("not", partial))
        builder.assign(self.active, True)
        with builder.when(partial, rare=True):
            builder.assign(self.active, op("lt", self.iota(), builder.broadcast(left, self.lanes)))
        with builder.block(self._skip):
            self._body(self._loop.body)
        if self._can_fault:
            vector_memory.stop_after_fault(self)

    def _body(self, body: ir.Body) -> None:
        for statement in body:
            self.ir.span = getattr(statement, "span", self.ir.span)
            self._statement(statement)

    def _statement(self, statement: ir.Statement) -> None:
        builder, values = self.ir, self.outer.values
        match statement:
            case Value() | ir.Store() if memory := ir.accessed(statement):
                vector_memory.access(self, statement, memory)
            case Value("read"):
                values[statement] = builder.read(self._variable(statement.detail))
            case Value(op) if op in ACROSS_LANES:
                values[statement] = self._extreme(statement)
            case Value() if self.stride(statement) is not None:
                self.outer.statement(statement)
            case Value(op, result, args, detail):
                to = result.with_lanes(self.lanes)
                values[statement] = builder.op(op, *map(self.vector, args), to=to, detail=detail)
            case ir.Assign():
                self._assign(statement)
            case ir.Check():
                vector_memory.check(self, statement)
            case ir.If(condition) if self.stride(condition) == 0:
                self._uniform_if(statement)
            case ir.If():
                self._varying_if(statement)
            case ir.Block():
                self._block(statement)
            case ir.Loop():
                self._repeat(statement)
            case ir.Exit(label) if label in self._waiting:
                self._gather(self._waiting[label])
                builder.emit(ir.Exit(self._skip))
            case _:
                builder.emit(statement)

    def _extreme(self, extreme: Value) -> Value:
        builder, op, is_least = self.ir, self.ir.op, extreme.op == "least"
        cells, neutral = (
            ir.Memory("private", ir.I64, self.lanes),
            2**63 - 1 if is_least else -(2**63),
        )
        each = op("select", self.mask(), self.vector(extreme.args[0]), neutral)
        builder.store(cells, builder.constant(0), each)
        best, *others = (builder.load(cells, builder.constant(k)) for k in range(self.lanes))
        for other in others:
            best = op(
                "select", op("lt", other, best), *((other, best) if is_least else (best, other))
            )
        return best

    def _variable(self, old: ir.Variable) -> ir.Variable:
        if self.stride(old) is not None:
            return old
        return self._variables.setdefault(old, ir.Variable(old.type.with_lanes(self.lanes)))

    def _assign(self, assign: ir.Assign) -> None:
        old, variable = assign.variable, self._variable(assign.variable)
        value = self.outer.value(assign.value) if variable is old else self.vector(assign.value)
        if old in self._blended:
            if self._blended[old] != self._depth:  # lanes that left earlier must keep theirs
                value = self.ir.op("select", self.mask(), value, self.ir.read(variable))
            self._blended[old] = None
        self.ir.assign(variable, value)

    def _uniform_if(self, branch: ir.If) -> None:
        before, arms, converged = self._converged, [], True
        for body in (branch.then, branch.otherwise):
            self._converged = before
            with self.ir.inside() as arm:
                self._body(body)
            arms.append(arm)
            converged &= self._converged
        self._converged = converged
        self.ir.emit(ir.If(self.outer.value(branch.condition), arms[0], arms[1], branch.rare))

    def _varying_if(self, branch: ir.If) -> None:
        builder, op = self.ir, self.ir.op
        entering, condition = self.mask(), self.vector(branch.condition)
        arms = [
            (branch.then, op("and", entering, condition), branch.rare),
            (branch.otherwise, op("and", entering, op("not", condition)), False),
        ]
        for (body, mask, _), (other, _, _) in (arms, reversed(arms)):
            if not other and self._leaves_loop(body):
                self._drop_out(body, mask)
                return
        with self._reconverging(branch) as survivors:
            # The first arm to assign a result need not blend it, so let that be the sure one.
            for body, mask, rare in sorted(arms, key=lambda arm: (arm[2], cost(arm[0]))):
                self._converged = False
                needed = builder.constant(True, BOOL)
                if rare or not is_cheap(body):
                    needed = self.has_any(mask)
                with builder.when(needed, rare=rare), builder.block() as self._skip:
                    builder.assign(self.active, mask)
                    self._body(body)
                    self._gather(survivors)

    def _leaves_loop(self, body: ir.Body) -> bool:
        return isinstance(body[-1], ir.Exit) and self._depths[body[-1].label] < self._depth

    def _drop_out(self, body: ir.Body, leaving: Value) -> None:
        """Lanes leave a loop on few of its turns, so the others should pay one test only."""
        builder, skip, entering = self.ir, self._skip, self.mask()
        self._converged = False
        with builder.when(self.has_any(leaving)):
            with builder.block() as self._skip:
                builder.assign(self.active, leaving)
                self._body(body)
            self._skip = skip
            self.narrow_to(builder.op("xor", entering, leaving))

    def _block(self, block: ir.Block) -> None:
        builder = self.ir
        if block.label not in self._divergence.divergent:
            converged = self._converged and not self._divergence.loses_lanes(block)
            with builder.block(block.label):
                self._body(block.body)
            self._converged = converged
            return
        self._depths[block.label] = self._depth
        for variable in block.results:
            self._blended[variable] = self._depth
            builder.assign(self._variable(variable), 0)  # or it would be live around outer loops
        with self._reconverging(block) as waiting, builder.block() as self._skip:
            self._waiting[block.label] = waiting
            self._body(block.body)
            self._gather(waiting)

    def _repeat(self, loop: ir.Loop) -> None:
        self._converged &= not self._divergence.loses_lanes(loop)
        self._depth += 1
        with self.ir.inside() as body:
            self._body(loop.body)
        self._depth -= 1
        self.ir.emit(ir.Loop(body))

    @contextmanager
    def _reconverging(self, statement: ir.Statement) -> Iterator[ir.Variable]:
        """Yields a mask in which to gather the lanes that go on after a divergent statement."""
        builder, skip, converged = self.ir, self._skip, self._converged
        entering, gathered = self.mask(), ir.Variable(self.active.type)
        builder.assign(gathered, False)
        yield gathered
        loses_lanes = self._divergence.loses_lanes(statement)
        self._skip, self._converged = skip, converged and not loses_lanes
        if not _falls_through(statement):
            builder.emit(ir.Exit(skip))
        elif loses_lanes or has_checks((statement,)):
            self.narrow_to(builder.read(gathered))
        else:
            builder.assign(self.active, entering)

    def _gather(self, into: ir.Variable) -> None:
        self.ir.assign(into, self.ir.op("or", self.ir.read(into), self.mask()))


def _falls_through(statement: ir.Statement) -> bool:
    return not isinstance(statement, ir.If) or not all(
        arm and isinstance(arm[-1], ir.Exit) for arm in ir.bodies(statement)
    )
