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
from hetero.compiler.exactness.checks import checks_for, limits, unwrapped
from hetero.compiler.exactness.counts import Counts
from hetero.compiler.exactness.marks import Known, Within, may_fail
from hetero.compiler.faults import MAX_KEY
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
    """Also turns the front end's marks into checks, where they can fail."""
    with np.errstate(all="ignore"):
        return replace(function, body=_Settler(Counts(function.body)).body(function.body))


class _Settler:
    def __init__(self, counts: Counts) -> None:
        self._counts = counts
        self._intervals: dict[Value, Interval] = {}
        self._results: dict[ir.Variable, list[Interval]] = {}
        self._counters: dict[Value, tuple[int, int]] = {}
        self._narrowed: list[tuple[Value, Interval]] = []
        """Values of which a test has told more, each with what is known outside that body."""
        self._checked: dict[tuple[Any, ...], None] = {}
        """The `Fits` that every path to here has checked, oldest first."""

    def body(self, body: ir.Body, *given: tuple[Value, bool]) -> ir.Body:
        kept: list[ir.Statement] = []
        narrowed, checked = len(self._narrowed), len(self._checked)
        for condition, truth in given:
            self._assume(condition, truth)
        for statement in body:
            kept += self._statement(statement)
            if _leaves(kept):
                break
        self._intervals.update(reversed(self._narrowed[narrowed:]))
        del self._narrowed[narrowed:]
        while len(self._checked) > checked:
            self._checked.popitem()
        return kept

    def _statement(self, statement: ir.Statement) -> Iterator[ir.Statement]:
        match statement:
            case Value("mark"):
                yield from self._mark(statement)
                return
            case Value():
                self._intervals[statement] = _within(statement.type, self._candidates(statement))
            case ir.Assign(variable, value) if variable in self._results:
                self._results[variable].append(self._of(value))
            case ir.If(condition, then, otherwise):
                if (truth := self._of(condition)) != (0, 1):
                    yield from self.body(then if truth == (1, 1) else otherwise)
                    return
                then = self.body(then, (condition, True))
                otherwise = self.body(otherwise, (condition, False))
                if _leaves(then) != _leaves(otherwise):
                    self._assume(condition, _leaves(otherwise))
                statement = replace(statement, then=then, otherwise=otherwise)
            case ir.Block() | ir.Loop() | ir.Items():
                self._enter(statement)
                statement = replace(statement, body=self.body(statement.body))
            case ir.Check(value, limit):
                (low, high), (least, most) = self._whole(value), self._whole(limit)
                if low >= 0 and high < least:
                    return
                if least >= 0 and most < 2**63 and not statement.when:
                    self._narrow(value, 0, most - 1)
        yield statement

    def _enter(self, statement: ir.Block | ir.Loop | ir.Items) -> None:
        match statement:
            case ir.Block():
                self._results |= {variable: [] for variable in statement.results}
            case ir.Items():
                self._intervals[statement.row] = 0, MAX_KEY
                self._intervals[statement.column] = 0, MAX_KEY
                self._narrow(statement.column, 0, self._whole(statement.stop)[1] - 1)
            case ir.Loop(counter=ir.Counter() as counter):
                start, stop, step = map(self._whole, counter[1:])
                low = start[0] if step[0] >= 0 else min(start[0], stop[0] + 1)
                high = start[1] if step[1] <= 0 else max(start[1], stop[1]) - (step[0] >= 0)
                self._counters[counter.value] = low, max(low, high)

    def _mark(self, mark: Value) -> list[ir.Statement]:
        """The checks that are left of a mark."""
        detail, spans = mark.detail, []
        if isinstance(detail, Known):
            self._narrow(mark.args[0], *detail)
        if not may_fail(mark) or detail.site is None or self._of(mark.args[1]) == (0, 0):
            return []
        _, when, value, *operands = mark.args
        always, span = self._of(when) == (1, 1), self._whole(value)
        if isinstance(detail, Within):
            if detail.low <= span[0] and span[1] <= detail.high:
                return []
            if always:
                self._narrow(value, detail.low, detail.high)
        else:
            spans, key = [self._whole(x) for x in operands], (detail.demand, *mark.args[1:])
            if detail.demand == () or key in self._checked or self._fits(mark, spans):
                return []
            self._checked[key] = None
            if always and detail.demand is None and (exact := unwrapped(detail.op, spans)):
                self._narrow(value, *exact)
        return checks_for(mark, spans)

    def _fits(self, mark: Value, spans: list[tuple[int, int]]) -> bool:
        result = mark.args[2]
        exact, (least, most) = unwrapped(mark.detail.op, spans), limits(result.type)
        if exact and least <= exact[0] and exact[1] <= most:
            return True
        is_step = result.type == ir.I64 and result.op == mark.detail.op
        return is_step and self._counts.includes(result)

    def _assume(self, condition: Value, truth: bool) -> None:
        """Learn from a branch that is taken."""
        self._narrow(condition, int(truth), int(truth))
        match condition.op, condition.args, truth:
            case "not", (a,), _:
                self._assume(a, not truth)
            case ("and", (a, b), True) | ("or", (a, b), False):
                self._assume(a, truth)
                self._assume(b, truth)
            case "select", (a, b, c), True if c is a or self._of(c) == (0, 0):  # `a and b`
                self._assume(a, truth)
                self._assume(b, truth)
            case "lt" | "le", (a, b), _ if a.type.kind in "iu":
                below, above = (a, b) if truth else (b, a)
                gap = int((condition.op == "lt") == truth)
                self._narrow(below, -(2**63), self._whole(above)[1] - gap)
                self._narrow(above, self._whole(below)[0] + gap, 2**64)

    def _narrow(self, value: Value, low: int, high: int) -> None:
        """To the end of this body, an integer is known to be within these bounds too."""
        old = self._whole(value)
        low, high = max(low, old[0]), min(high, old[1])
        if low <= high and (low, high) != old:
            self._narrowed.append((value, old))
            self._intervals[value] = low, high

    def _whole(self, value: Value) -> tuple[int, int]:
        """The interval of an integer or a bool."""
        return self._of(value) or limits(value.type)

    def _of(self, value: Value) -> Interval:
        if value.op == "constant":
            return _within(
                value.type, [value.detail if value.type.kind == "f" else int(value.detail)]
            )
        return self._intervals.get(value) or _within(value.type, [])

    def _candidates(self, value: Value) -> list[Any]:
        """Numbers among which are the value's extremes, had it no bounds; none if it is unknown."""
        if value in self._counters:
            return list(self._counters[value])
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
            case "eq" | "ne" if ends[1] < ends[2] or ends[3] < ends[0]:
                return [int(value.op == "ne")]
            case "rem":
                reach = max(-ends[2], ends[3]) - 1
                return [max(min(low, 0), -reach), min(max(ends[1], 0), reach)]
            case "quot" if ends[2] > 0:
                return [-(-a // b) if a < 0 else a // b for a in ends[:2] for b in ends[2:]]
            case "xor" if natural:
                return [0, 2 ** max(ends).bit_length() - 1]
            case "shl" | "shr" if not 0 <= ends[2] <= ends[3] < 64:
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
            case "or" if value.type == ir.BOOL:
                return [ends[0] | ends[2], ends[1] | ends[3]]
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


def _leaves(body: ir.Body) -> bool:
    return bool(body) and isinstance(body[-1], ir.Exit)


def _within(type_: Type, candidates: list[Any]) -> Interval:
    """The interval of some numbers, or all that the type holds if they are none or outside it."""
    if type_.kind == "f":
        finite = candidates and all(np.isfinite(candidates))
        return (min(candidates), max(candidates)) if finite else None
    least, greatest = limits(type_)
    if candidates and least <= min(candidates) and max(candidates) <= greatest:
        return int(min(candidates)), int(max(candidates))
    return least, greatest
