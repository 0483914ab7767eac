"""For devices without float64: takes Python's numbers to float32 without passing through it.

Beside each float64 value goes its *shadow*, the float32 that it would round to. Casts become
shadows, and what float64 is still alive after that, the kernel really needs.
"""

from dataclasses import fields, replace
from typing import Any

from hetero.compiler import ir
from hetero.compiler.builder import Builder
from hetero.compiler.ir import F32, F64, I64, U64, Value

_BODIES = "body", "then", "otherwise"
_U32 = ir.Type("u", 32)
_BIAS_GAP, _LOST_BITS = 1023 - 127, 52 - 23
_INFINITY, _NAN = 0x7F800000, 0x7FC00000


def narrowed(function: ir.Function) -> ir.Function:
    """The same meaning. Each float64 scalar is declared as the uint64 that has its bits."""
    scalars = tuple(U64 if type_ == F64 else type_ for type_ in function.scalars)
    narrower = _Narrower()
    body = narrower.body(function.body)
    body = _without_idle_variables(body, _live_variables(body))
    used = set(map(ir.accessed, ir.walk(body)))
    memories = tuple(
        replace(x, type=U64) if x.type == F64 and x not in used else x for x in function.memories
    )
    return ir.Function(memories, scalars, (*narrower.prologue.body, *body))


def first_float64(function: ir.Function) -> ir.Span | None:
    """Where a function most plainly needs float64, if it can be told."""
    uses = [
        x
        for x in ir.walk(function.body)
        if isinstance(x, Value | ir.Store) and x.span and F64 in _types_in(x)
    ]
    moves = "cast", "select", "read"
    plainest = min(uses, key=lambda x: isinstance(x, Value) and x.op in moves, default=None)
    return plainest.span if plainest else None


def _types_in(statement: Value | ir.Store) -> list[ir.Type]:
    own = [statement.type] if isinstance(statement, Value) else []
    return [*own, *(x.type for x in ir.operands(statement))]


def _live_variables(body: ir.Body) -> set[ir.Variable]:
    """Unlike `remove_dead_code`, this sees through one that only feeds itself round a loop."""
    assigned: dict[ir.Variable, list[Value]] = {}
    pending: list[Value] = []
    for statement in ir.walk(body):
        if isinstance(statement, ir.Assign):
            assigned.setdefault(statement.variable, []).append(statement.value)
        elif not isinstance(statement, Value) or ir.writes(statement):
            pending += ir.operands(statement)
    seen: set[Value] = set()
    while pending:
        if (value := pending.pop()) not in seen:
            seen.add(value)
            pending += assigned.get(value.detail, ()) if value.op == "read" else value.args
    return {value.detail for value in seen if value.op == "read"}


def _without_idle_variables(body: ir.Body, live: set[ir.Variable]) -> ir.Body:
    def pruned(statement: Any) -> Any:
        names = (name for name in _BODIES if hasattr(statement, name))
        inner = {x: _without_idle_variables(getattr(statement, x), live) for x in names}
        return replace(statement, **inner) if inner else statement

    return tuple(pruned(x) for x in body if not isinstance(x, ir.Assign) or x.variable in live)


class _Narrower:
    def __init__(self) -> None:
        self.prologue = Builder()
        self._new: dict[Value, Value] = {}
        self._shadows: dict[Any, Any] = {}

    def body(self, body: ir.Body) -> ir.Body:
        result: list[ir.Statement] = []
        for old in body:
            builder = Builder()
            builder.span = getattr(old, "span", None)
            if isinstance(old, Value):
                self._value(old, builder)
            else:
                if isinstance(old, ir.Assign) and old.variable.type == F64:
                    builder.assign(self._shadow(old.variable), self._shadow(old.value))
                builder.emit(self._statement(old))
            result += builder.body
        return tuple(result)

    def _statement(self, old: Any) -> Any:
        changes: dict[str, Any] = {}
        for name in (each.name for each in fields(old)):
            part = getattr(old, name)
            if isinstance(part, Value):
                changes[name] = self._now(part)
            elif isinstance(part, ir.Counter):
                changes[name] = ir.Counter(*map(self._now, part))
            elif name in _BODIES:
                changes[name] = self.body(part)
            elif name == "results":
                changes[name] = *part, *(self._shadow(x) for x in part if x.type == F64)
        return replace(old, **changes)

    def _value(self, old: Value, builder: Builder) -> None:
        if old.op == "cast" and (old.args[0].type, old.type) == (F64, F32):
            self._new[old] = self._shadow(old.args[0])
            return
        new = self._new[old] = replace(old, args=tuple(map(self._now, old.args)))
        builder.emit(new)
        if old.type != F64:
            return
        if old.op == "cast":
            shadow = _from_narrower(builder, new.args[0])
        elif old.op == "read":
            shadow = builder.read(self._shadow(old.detail))
        elif old.op in ("select", "neg", "abs"):
            operands = (self._shadow(x) if x.type == F64 else self._now(x) for x in old.args)
            shadow = builder.op(old.op, *operands)
        else:
            shadow = builder.cast(new, F32)
        self._shadows[old] = shadow

    def _now(self, old: Value) -> Value:
        if old.op == "scalar" and old.type == F64 and old not in self._new:
            self._new[old] = self.prologue.op("bitcast", replace(old, type=U64), to=F64)
        return self._new.get(old, old)

    def _shadow(self, wide: Any) -> Any:
        if wide not in self._shadows:
            if isinstance(wide, ir.Variable):
                self._shadows[wide] = ir.Variable(F32)
            elif wide.op == "constant":
                self._shadows[wide] = self.prologue.constant(wide.detail, F32)
            else:
                self._shadows[wide] = _from_bits(self.prologue, replace(wide, type=U64))
        return self._shadows[wide]


def _rounded(builder: Builder, number: Value, places: Value) -> Value:
    """`number >> places`, to the nearest and ties to even. `places` is from 1 to 63."""
    op = builder.op
    nearly_half = op("sub", op("shl", 1, op("sub", places, 1)), 1)
    odd = op("and", op("shr", number, places), 1)
    return op("shr", op("add", number, op("add", nearly_half, odd)), places)


def _from_bits(builder: Builder, bits: Value) -> Value:
    op = builder.op

    def least(value: Value, limit: int) -> Value:
        return op("select", op("lt", value, limit), value, builder.constant(limit, U64))

    size = op("and", bits, 2**63 - 1)
    normal = _rounded(builder, op("sub", size, _BIAS_GAP << 52), builder.constant(_LOST_BITS, U64))
    exponent = least(op("shr", size, 52), _BIAS_GAP + 1)
    places = least(op("sub", _LOST_BITS + _BIAS_GAP + 1, exponent), 63)
    denormal = _rounded(builder, op("or", op("and", size, 2**52 - 1), 2**52), places)
    result = op("select", op("lt", _BIAS_GAP, exponent), least(normal, _INFINITY), denormal)
    result = op("select", op("lt", 0x7FF << 52, size), _NAN, result)
    sign = op("shl", op("shr", bits, 63), 31)
    return op("bitcast", builder.cast(op("or", result, sign), _U32), to=F32)


def _from_narrower(builder: Builder, value: Value) -> Value:
    """An integer above 2⁵³ is rounded twice, as on its way through float64."""
    op, cast = builder.op, builder.cast
    if value.type.bits < 64:
        return cast(value, F32)
    negative = op("lt", value, 0)
    size = cast(op("select", negative, op("neg", value), value), U64)
    direct = cast(size, F32)
    exponent = cast(op("shr", op("bitcast", direct, to=_U32), 23), I64)
    excess = op("sub", exponent, 127 + 52)
    is_long = op("and", op("lt", 0, excess), op("lt", excess, 64 - 52))  # 2⁶⁴ is settled
    places = cast(op("select", is_long, excess, builder.constant(1)), U64)
    twice = cast(op("shl", _rounded(builder, size, places), places), F32)
    result = op("select", is_long, twice, direct)
    return op("select", negative, op("neg", result), result)
