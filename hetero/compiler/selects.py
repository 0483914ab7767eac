"""Turns a short branch that only computes into straight-line code."""

from dataclasses import replace

from hetero.compiler import ir
from hetero.compiler.builder import Builder
from hetero.compiler.exactness import marks

_COSTS = {"mark": 0, "div": 8, "sqrt": 8, "quot": 16, "rem": 16, "native": 100}
_BUDGET = 24
"""About what a mispredicted branch costs, in cheap operations."""


def cost(body: ir.Body) -> float:
    """The price of running all of a body when none of it is needed; infinite if that is unsafe."""
    total = 0.0
    for statement in ir.walk(body):
        match statement:
            case ir.Value() if not ir.accessed(statement):
                total += _COSTS.get(statement.op, 1)
            case ir.If(rare=False) | ir.Assign() | ir.Exit() | ir.Block():
                total += isinstance(statement, ir.If)
            case _:
                return float("inf")
    return total


def is_cheap(body: ir.Body) -> bool:
    return cost(body) <= _BUDGET


def as_selects(builder: Builder, block: ir.Block) -> dict[ir.Variable, ir.Value] | None:
    """Emit a block without its branches and return its results, or None if it should keep them."""
    first = next((k for k, s in enumerate(block.body) if isinstance(s, ir.If)), len(block.body))
    always, branching = block.body[:first], block.body[first:]
    escapes = (
        isinstance(s, ir.Block) or (isinstance(s, ir.Exit) and s.label is not block.label)
        for s in ir.walk(branching)
    )
    leaves_early = (isinstance(s, ir.Exit) and s.label is block.label for s in ir.walk(always))
    if not is_cheap(branching) or any(escapes) or any(leaves_early):
        return None
    values = [s for s in ir.walk(branching) if isinstance(s, ir.Value)]
    builder.splice([*always, *(value for value in values if not marks.may_fail(value))])
    if any(map(marks.may_fail, values)):
        _guard_marks(builder, branching, builder.constant(True, ir.BOOL))
    return _outcome(builder, branching, {})


def _guard_marks(builder: Builder, body: ir.Body, reached: ir.Value) -> ir.Value:
    """Emit a body's marks, to count where they were `reached`. Returns when its end is."""
    op = builder.op
    for statement in body:
        match statement:
            case ir.Exit():
                return builder.constant(False, ir.BOOL)
            case ir.If(condition, then, otherwise):
                a = _guard_marks(builder, then, op("and", reached, condition))
                b = _guard_marks(builder, otherwise, op("and", reached, op("not", condition)))
                reached = op("or", a, b)
            case ir.Value() if marks.may_fail(statement):
                key, when, *others = statement.args
                guarded = replace(statement, args=(key, op("and", reached, when), *others))
                builder.body.append(guarded)
    return reached


def _outcome(
    builder: Builder, body: ir.Body, afterwards: dict[ir.Variable, ir.Value]
) -> dict[ir.Variable, ir.Value]:
    """The results when `body` runs, given those if it falls off its end."""
    results = afterwards
    for statement in reversed(body):
        match statement:
            case ir.Exit():
                results = {}
            case ir.Assign(variable, value):
                results = results | {variable: value}
            case ir.If(condition, then, otherwise):
                a, b = _outcome(builder, then, results), _outcome(builder, otherwise, results)
                results = {
                    variable: builder.op("select", condition, a[variable], b[variable])
                    if variable in a and variable in b
                    else (a | b)[variable]
                    for variable in a | b
                }
    return results
