"""Finds what differs between the lanes of a vector of items.

A value's *stride* is what it gains from one lane to the next: 0 if it is uniform, None if it varies
in any other way. Only 64-bit integers have other strides, as those wrap just as offsets do. A block
is *divergent* if lanes may leave it at different times.
"""

from hetero.compiler import ir
from hetero.compiler.ir import Value

ACROSS_LANES = ("least", "greatest")
"""Ops that only lowering has: an extreme of an int64 among the active lanes."""
_LARGEST_STRIDE = 2**20


class Divergence:
    """The analysis of one items loop. It assumes the best, and revises until nothing changes."""

    def __init__(self, loop: ir.Items) -> None:
        self.divergent: set[ir.Label] = set()
        self._strides: dict[Value | ir.Variable, int | None] = {loop.column: 1}
        self._changed = True
        while self._changed:
            self._changed = False
            self._visit(loop.body, ())

    def stride(self, value: Value | ir.Variable) -> int | None:
        return self._strides.get(value, 0)

    def loses_lanes(self, statement: ir.Statement) -> bool:
        """Whether some lanes may jump out of a statement while others go on after it."""
        inner = list(ir.walk((statement,)))
        exits = {s.label for s in inner if isinstance(s, ir.Exit)} & self.divergent
        return bool(exits - {s.label for s in inner if isinstance(s, ir.Block)})

    def _visit(self, body: ir.Body, around: tuple[ir.Label | None, ...]) -> None:
        """`around` lists the enclosing blocks, with None for each branch on a varying condition."""
        for statement in body:
            match statement:
                case Value():
                    self._strides[statement] = self._stride_of(statement)
                case ir.Assign(variable, value):
                    self._widen(variable, self.stride(value))
                case ir.If(condition, then, otherwise):
                    inner = around if self.stride(condition) == 0 else (*around, None)
                    self._visit(then, inner)
                    self._visit(otherwise, inner)
                case ir.Block(label, block, results):
                    self._visit(block, (*around, label))
                    for variable in results if label in self.divergent else ():
                        self._widen(variable, None)
                case ir.Loop(turn):
                    self._visit(turn, around)
                case ir.Exit(label) if label not in self.divergent:
                    crossed = around[around.index(label) + 1 :]
                    if any(other is None or other in self.divergent for other in crossed):
                        self.divergent.add(label)
                        self._changed = True

    def _widen(self, variable: ir.Variable, stride: int | None) -> None:
        if self._strides.setdefault(variable, stride) not in (stride, None):
            self._strides[variable] = None
            self._changed = True

    def _stride_of(self, value: Value) -> int | None:
        if value.op == "read":
            return self.stride(value.detail)
        if value.op in ACROSS_LANES:
            return 0
        memory = ir.accessed(value)
        if memory and (ir.writes(value) or memory.space in ("private", "item")):
            return None
        strides = [self._strides.get(arg, 0) for arg in value.args]
        if all(stride == 0 for stride in strides):
            return 0
        if value.type not in (ir.I64, ir.U64):
            return None
        match value.op, strides, value.args:
            case "add", [int(a), int(b)], _:
                stride = a + b
            case "sub", [int(a), int(b)], _:
                stride = a - b
            case "neg", [int(a)], _:
                stride = -a
            case ("mul", [int(a), 0], [_, Value("constant") as by]) | (
                "mul",
                [0, int(a)],
                [Value("constant") as by, _],
            ):
                stride = a * int(by.detail)
            case "shl", [int(a), 0], [_, Value("constant") as by]:
                stride = a << int(by.detail)
            case "cast" | "bitcast", [int(a)], _:
                stride = a
            case _:
                return None
        return stride if abs(stride) <= _LARGEST_STRIDE else None
