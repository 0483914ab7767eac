"""Removes the branches and checks that the possible values of their operands already decide.

This is what takes the math library's branches for huge, tiny and special arguments out of a kernel
whose arguments, such as random numbers, can be none of those.
"""

import itertools
import operator
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from hetero.compiler import ir
from hetero.compiler.ir import Type, Value
from hetero.language.primitives import fma

Interval: TypeAlias = tuple[Any, Any] | None
"""The least and the greatest value: Python ints, or finite NumPy floats. None for any float."""

# Each is monotonic in every operand, rounding included, so it has its extremes at the corners.
_MONOTONIC = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "lt", "le")},
    **{name: getattr(np, name) for name in ("sqrt", "floor", "ceil", "trunc", "rint")},
    "fma": fma,
    "shr": operator.rshift,
    "shl": operator.lshift,
}


def settle_branches(function: ir.Function) -> ir.Function:
    with np.errstate(all="ignore"):
        return replace(function, body=_Settler().body(function.body))


class _Settler:
    def __init__(self) -> None:
        self._intervals: dict[Value, Interval] = {}
        self._results: dict[ir.Variable, list[Interval]] = {}

    def body(self, body: ir.Body) -> ir.Body:
        kept: list[ir.Statement] = []
        for statement in body:
            kept += self._statement(statement)
            if kept and isinstance(kept[-1], ir.Exit):
                break
        return kept

    def _statement(self, statement: ir.Statement) -> Iterator[ir.Statement]:
        match statement:
            case Value():
                self._intervals[statement] = _within(statement.type, self._candidates(statement))
            case ir.Assign(variable, value) if variable in self._results:
                self._results[variable].append(self._of(value))
            case ir.If(condition, then, otherwise):
                if (truth := self._of(condition)) != (0, 1):
                    yield from self.body(then if truth == (1, 1) else otherwise)
                    return
                statement = replace(statement, then=self.body(then), otherwise=self.body(otherwise))
            case ir.Block() | ir.Loop() | ir.Items():
                self._results |= {variable: [] for variable in getattr(statement, "results", ())}
                statement = replace(statement, body=self.body(statement.body))
            case ir.Check(value, limit):
                span, limits = self._of(value), self._of(limit)
                if span and limits and span[0] >= 0 and span[1] < limits[0]:
                    return
        yield statement

    def _of(self, value: Value) -> Interval:
        if value.op == "constant":
            return _within(
                value.type, [value.detail if value.type.kind == "f" else int(value.detail)]
            )
        return self._intervals.get(value) or _within(value.type, [])

    def _candidates(self, value: Value) -> list[Any]:
        """Numbers among which are the value's extremes, had it no bounds; none if it is unknown."""
        known = (
            self._results.get(value.detail, []) if value.op == "read" else map(self._of, value.args)
        )
        spans = list(known)[1:] if value.op == "select" else list(known)
        ends = [end for span in spans if span for end in span]
        if not spans or not all(spans):
            return []
        low, natural = ends[0], min(ends) >= 0
        match value.op:
            case "read" | "select":
                return ends
            case "shl" | "shr" if ends[2] != ends[3] or not 0 <= ends[2] < 64:
                return []
            case op if op in _MONOTONIC:
                return [
                    _MONOTONIC[op](*corner) for corner in itertools.product(*filter(None, spans))
                ]
            case "abs":
                return [abs(end) for end in ends] + ([] if natural else [low - low])
            case "not" if value.type == ir.BOOL:
                return [1 - end for end in ends]
            case "and" if value.type == ir.BOOL:
                return [ends[0] & ends[2], ends[1] & ends[3]]
            case "and" if max(low, ends[2]) >= 0:
                return [0, min(high for low, high in filter(None, spans) if low >= 0)]
            case "or" if natural:
                return [
                    max(ends[0], ends[2]),
                    min(ends[1] + ends[3], 2 ** max(ends).bit_length() - 1),
                ]
            case "cast" if value.type.kind == "f":
                return [value.args[0].type.dtype.type(end).astype(value.type.dtype) for end in ends]
            case "cast":
                return [int(end) for end in ends]
            case "bitcast" if low > 0:  # positive floats are in the order of their bits
                source = value.args[0].type.dtype.type
                views = [source(end).view(value.type.dtype) for end in ends]
                if all(view > 0 for view in views):
                    return views if value.type.kind == "f" else [int(view) for view in views]
        return []


def _within(type_: Type, candidates: list[Any]) -> Interval:
    """The interval of some numbers, or all that the type holds if they are none or outside it."""
    if type_.kind == "f":
        finite = candidates and all(np.isfinite(candidates))
        return (min(candidates), max(candidates)) if finite else None
    least = -(2 ** (type_.bits - 1)) if type_.kind == "i" else 0
    greatest = 1 if type_.kind == "b" else least + 2**type_.bits - 1
    if candidates and least <= min(candidates) and max(candidates) <= greatest:
        return int(min(candidates)), int(max(candidates))
    return least, greatest
