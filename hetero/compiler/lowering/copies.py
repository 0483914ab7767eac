"""Copies of code in which some values are others."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from hetero.compiler import ir
from hetero.compiler.ir import Value


def substituted(body: ir.Body, changes: Mapping[Value, Value]) -> ir.Body:
    """A body that computes each of the `changes` in place of its key.

    One that has no arguments is not computed here: it is defined outside the body.
    """
    copies: dict[Value, Value] = {}

    def new(value: Value) -> Value:
        return copies.get(value, value)

    def copy_all(statements: ir.Body) -> ir.Body:
        kept: list[ir.Statement] = []
        for statement in statements:
            if not isinstance(statement, Value):
                kept.append(_with_operands(statement, new, copy_all))
            elif (model := changes.get(statement, statement)).args:
                copies[statement] = replace(model, args=tuple(map(new, model.args)))
                kept.append(copies[statement])
            elif model is statement:
                kept.append(statement)
            else:
                copies[statement] = model
        return tuple(kept)

    return copy_all(body)


def _with_operands(
    statement: ir.Statement, new: Callable[[Value], Value], copy: Callable[[ir.Body], ir.Body]
) -> ir.Statement:
    match statement:
        case ir.Assign(variable, value):
            return ir.Assign(variable, new(value))
        case ir.Store(_, offset, value):
            return replace(statement, offset=new(offset), value=new(value))
        case ir.Check(value, limit, site, key, when):
            return ir.Check(new(value), new(limit), site, new(key), when and new(when))
        case ir.If(condition, then, otherwise, rare):
            return ir.If(new(condition), copy(then), copy(otherwise), rare)
        case ir.Block(label, body, results):
            return ir.Block(label, copy(body), results)
        case ir.Loop(body, counter):
            return ir.Loop(copy(body), counter and ir.Counter(*map(new, counter)))
    return statement
