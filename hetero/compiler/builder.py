"""Appends IR to a body, folding constants and reusing values on the way."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from hetero.compiler import folding, ir
from hetero.compiler.ir import BOOL, I64, Statement, Type, Value

_COMPARISONS = ("eq", "ne", "lt", "le")
_COMMUTATIVE = ("add", "mul", "and", "or", "xor", "eq", "ne")


@cache
def _class_of(type_: Type) -> Any:
    return type_.dtype.type


class Builder:
    """Holds the body under construction, and knows which values are visible from its end."""

    def __init__(self) -> None:
        self.body: list[Statement] = []
        self.span: ir.Span | None = None
        self.size = 0
        self._known: dict[Any, Any] = {}
        self._hidden: set[Statement] = set()

    def emit(self, statement: Statement) -> None:
        self.size += 1
        self.body.append(statement)

    def constant(self, number: Any, type_: Type = I64) -> Value:
        scalar = number
        if type(number) in (int, float) and type_.bits == 64:  # no warning to silence
            scalar = _class_of(type_)(number)
        elif type(number) is not (cls := _class_of(type_)):
            with np.errstate(all="ignore"):
                scalar = cls(number)
        key = type_.kind, scalar.tobytes()
        if key not in self._known:
            self._known[key] = Value("constant", type_.with_lanes(1), (), scalar)
        return self.broadcast(self._known[key], type_.lanes)

    def op(
        self, op: str, *operands: Value | float, to: Type | None = None, detail: Any = None
    ) -> Value:
        """A pure operation. Plain numbers take the type of the last `Value` among the operands."""
        last = I64
        for x in operands:
            last = x.type if isinstance(x, Value) else last
        args = tuple([x if isinstance(x, Value) else self.constant(x, last) for x in operands])
        result = to or (BOOL.with_lanes(last.lanes) if op in _COMPARISONS else last)
        if (scalar := folding.evaluate(op, result, args)) is not None:
            return self.constant(scalar, result)
        if same := folding.simplify(op, result, args):
            return same
        key = op, result, frozenset(args) if op in _COMMUTATIVE else args, detail
        value: Value | None = self._known.get(key)
        if value is None or value in self._hidden:
            value = self._known[key] = self.effect(op, result, *args, detail=detail)
        return value

    def effect(self, op: str, result: Type, *args: Value, detail: Any = None) -> Value:
        """An operation that must happen here, even if its like happened before."""
        value = Value(op, result, args, detail, self.span)
        self.emit(value)
        return value

    def cast(self, value: Value, to: Type) -> Value:
        return self.op("cast", value, to=to.with_lanes(value.type.lanes))

    def broadcast(self, value: Value, lanes: int) -> Value:
        if value.type.lanes == lanes:
            return value
        return self.op("broadcast", value, to=value.type.with_lanes(lanes))

    def read(self, variable: ir.Variable) -> Value:
        return self.effect("read", variable.type, detail=variable)

    def assign(self, variable: ir.Variable, value: Value | int) -> None:
        if not isinstance(value, Value):
            value = self.constant(value, variable.type)
        self.emit(ir.Assign(variable, value))

    def load(self, memory: ir.Memory, offset: Value, *mask: Value, lanes: int = 1) -> Value:
        return self.effect("load", memory.type.with_lanes(lanes), offset, *mask, detail=memory)

    def store(self, memory: ir.Memory, offset: Value, value: Value, *mask: Value) -> None:
        self.emit(ir.Store(memory, offset, value, mask[0] if mask else None, self.span))

    def check(self, check: ir.Check) -> None:
        """Emit a check, unless it is sure to pass."""
        value, limit = check.value, check.limit
        if value.op == limit.op == "constant" and value.detail.astype("u8") < limit.detail.astype(
            "u8"
        ):
            return
        earlier = self._known.get((value, limit))
        if earlier is None or earlier in self._hidden:
            self._known[value, limit] = check
            self.emit(check)

    def visible(self, value: Value) -> bool:
        return value not in self._hidden

    @contextmanager
    def inside(self, body: list[Statement] | None = None) -> Iterator[list[Statement]]:
        """Build a new nested body, or add to a closed one."""
        outer, self.body = self.body, [] if body is None else body
        try:
            yield self.body
        finally:
            self._hidden.update(self.body)
            self.body = outer

    def cut(self, start: int) -> list[Statement]:
        """Take the statements from position `start` on out of the body."""
        statements = self.body[start:]
        del self.body[start:]
        self._hidden.update(statements)
        return statements

    def forget(self, start: int) -> None:
        """Leave the statements from position `start` on where they are, but never reuse them."""
        self._hidden.update(self.body[start:])

    def splice(self, statements: list[Statement]) -> None:
        """Move the statements of a closed body to the end of this one."""
        self._hidden.difference_update(statements)
        self.body.extend(statements)

    @contextmanager
    def when(self, condition: Value, *, rare: bool = False) -> Iterator[None]:
        """Build the one arm of a branch."""
        with self.inside() as then:
            yield
        if condition.op != "constant":
            self.emit(ir.If(condition, then, rare=rare))
        elif condition.detail:
            self.splice(then)

    def exit_if(self, condition: Value, label: ir.Label, *, rare: bool = False) -> None:
        with self.when(condition, rare=rare):
            self.emit(ir.Exit(label))

    @contextmanager
    def block(self, label: ir.Label | None = None) -> Iterator[ir.Label]:
        label = label or ir.Label()
        with self.inside() as body:
            yield label
        self.emit(ir.Block(label, body))

    def each(self, count: int) -> Iterator[Value]:
        """Like `counting` from 0, for use in a `for` that runs once; one turn needs no loop."""
        if count == 1:
            yield self.constant(0)
        else:
            with self.counting(0, count) as counter:
                yield counter

    @contextmanager
    def counting(self, start: Value | int, stop: Value | int, step: int = 1) -> Iterator[Value]:
        """Build the body of a loop over `range(start, stop, step)`."""
        counter = ir.Variable(I64)
        self.assign(counter, start)
        with self.block() as done:
            with self.inside() as body:
                current = self.read(counter)
                self.exit_if(self.op("le", stop, current), done)
                yield current
                self.assign(counter, self.op("add", current, step))
            self.emit(ir.Loop(body))
