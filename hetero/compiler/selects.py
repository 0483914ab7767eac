"""Turns a short branch that only computes into straight-line code."""

from hetero.compiler import ir
from hetero.compiler.builder import Builder

_COSTS = {"div": 8, "sqrt": 8, "quot": 16, "rem": 16, "native": 100}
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
    builder.splice([*always, *(s for s in ir.walk(branching) if isinstance(s, ir.Value))])
    return _outcome(builder, branching, {})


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
