"""Holds IR to the rules that `ir` states. The tests turn it on between all passes."""

import os
from typing import Any

from hetero.compiler import ir
from hetero.compiler.printer import listing

# The kinds of type of each operation whose operands and result all have one type, by its arity.
_UNIFORM = {
    **dict.fromkeys([("add", 2), ("sub", 2), ("mul", 2), ("neg", 1)], "iuf"),
    **dict.fromkeys([("div", 2), ("fma", 3), ("native", 1), ("native", 2)], "f"),
    **{(op, 1): "f" for op in ("sqrt", "abs", "floor", "ceil", "trunc", "rint")},
    **dict.fromkeys([("quot", 2), ("rem", 2), ("shl", 2), ("shr", 2)], "iu"),
    **dict.fromkeys([("and", 2), ("or", 2), ("xor", 2), ("not", 1)], "biu"),
}
_UNIFORM_OPS = {op for op, _ in _UNIFORM}


class MalformedError(Exception):
    """A pass has a bug."""


def verified(function: ir.Function, stage: str) -> ir.Function:
    """The function that a stage made, verified first if `HETERO_VERIFY_IR` is set."""
    if os.environ.get("HETERO_VERIFY_IR"):
        verify(function, stage)
    return function


def verify(function: ir.Function, stage: str) -> None:
    """Raise `MalformedError`, with a listing, at the first statement that breaks a rule."""
    in_scope: set[Any] = set()

    def check(body: ir.Body, introduced: list[Any]) -> None:
        in_scope.update(introduced)
        for statement in body:
            if problem := _misplaced(statement, in_scope, function) or _mistyped(statement):
                raise MalformedError(f"After {stage}, {problem}:\n{listing(function, statement)}")
            if type(statement) is ir.Value:
                in_scope.add(statement)
                introduced.append(statement)
            else:
                for inner in ir.bodies(statement):
                    check(inner, _introduced(statement))
        in_scope.difference_update(introduced)

    check(function.body, [*function.memories])


def _introduced(statement: ir.Statement) -> list[Any]:
    """What a statement makes visible in its bodies."""
    match statement:
        case ir.Block():
            return [statement.label]
        case ir.Items():
            return [statement.row, statement.column]
    return []


def _misplaced(statement: ir.Statement, in_scope: set[Any], function: ir.Function) -> str | None:
    for operand in ir.operands(statement):
        if operand.op == "scalar":
            if function.scalars[operand.detail : operand.detail + 1] != (operand.type,):
                return "a scalar is not among the function's"
        elif operand not in in_scope and operand.op != "constant":
            return "a value is used where it is not visible"
    if isinstance(statement, ir.Exit) and statement.label not in in_scope:
        return "an exit is outside its block"
    memory = ir.accessed(statement)
    if memory and memory.space == "global" and memory not in in_scope:
        return "a global memory is not among the function's"
    return "a value is computed twice" if statement in in_scope else None


def _mistyped(statement: ir.Statement) -> str | None:
    match statement:
        case ir.Value():
            sound = _is_well_typed(statement)
        case ir.Assign(variable, value):
            sound = variable.type == value.type
        case ir.Store(memory, offset, value):
            sound = (offset.type.with_lanes(1), value.type.with_lanes(1)) == (ir.I64, memory.type)
        case ir.If(condition):
            sound = condition.type == ir.BOOL
        case _:
            sound = True
    return None if sound else "the types of a statement are wrong"


def _is_well_typed(value: ir.Value) -> bool:
    result, types = value.type, [x.type for x in value.args]
    if value.op in _UNIFORM_OPS:
        alike = types.count(result) == len(types)
        return alike and result.kind in _UNIFORM.get((value.op, len(types)), "")
    match value.op, types:
        case "eq" | "ne" | "lt" | "le", [a, b]:
            return a == b and result == ir.BOOL.with_lanes(a.lanes)
        case "select", [condition, a, b]:
            return a == b == result and condition in (ir.BOOL, ir.BOOL.with_lanes(a.lanes))
        case "cast", [source]:
            return source.lanes == result.lanes and result.kind != "b"
        case "bitcast", [source]:
            return (source.bits, source.lanes) == (result.bits, result.lanes)
        case "broadcast", [source]:
            return source == result.with_lanes(1)
        case "any" | "all", [source]:
            return source.with_lanes(1) == result == ir.BOOL
        case "read", []:
            return bool(result == value.detail.type)
        case "load", [offset, *_]:
            return (offset.with_lanes(1), result.with_lanes(1)) == (ir.I64, value.detail.type)
        case op, [offset, *operands] if op.startswith("atomic"):
            return offset == ir.I64 and result.kind in "iu" and set(operands) == {result}
    return value.op not in ("constant", "scalar")
