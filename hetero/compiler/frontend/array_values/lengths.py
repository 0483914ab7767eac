"""Lengths and positions that are known only at run time, and their bounds."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, field
from functools import partialmethod
from typing import Any, TypeAlias

from hetero.compiler import ir
from hetero.compiler.builder import Builder
from hetero.compiler.premises import Oracle, Question
from hetero.language.arrays.engine import SHORT
from hetero.language.arrays.views import Length

Formula: TypeAlias = Any
"""An int, a scalar `Value`, or a tuple of an op, a type and formulas. Equal ones have one value."""
Span: TypeAlias = tuple[float, float]

_ANY: Span = -math.inf, math.inf
_DEEPEST = 12
_MOST_VALUES = 200


@dataclass(frozen=True, slots=True)
class Symbol:
    """An int64 or a bool of the IR, as a `Length`."""

    value: ir.Value
    builder: Builder = field(compare=False)

    def _op(self, op: str, swapped: bool, other: Length) -> Length:
        operands = self.value, raw(self.builder, other)
        return wrap(self.builder, self.builder.op(op, *operands[:: -1 if swapped else 1]))

    def _divided(self, op: str, swapped: bool, other: Length) -> Length:
        """Of what is not negative. Idle lanes may hold anything, and must not trap."""
        builder = self.builder
        a, b = (self.value, raw(builder, other))[:: -1 if swapped else 1]
        b = builder.op("select", builder.op("lt", b, 1), 1, b)
        return wrap(builder, builder.op(op, a, b))

    __add__ = __radd__ = partialmethod(_op, "add", False)
    __mul__ = __rmul__ = partialmethod(_op, "mul", False)
    __and__ = __rand__ = partialmethod(_op, "and", False)
    __or__ = __ror__ = partialmethod(_op, "or", False)
    __lt__, __gt__ = partialmethod(_op, "lt", False), partialmethod(_op, "lt", True)
    __le__, __ge__ = partialmethod(_op, "le", False), partialmethod(_op, "le", True)
    __rsub__ = partialmethod(_op, "sub", True)
    __floordiv__ = partialmethod(_divided, "quot", False)
    __rfloordiv__ = partialmethod(_divided, "quot", True)
    __mod__, __rmod__ = partialmethod(_divided, "rem", False), partialmethod(_divided, "rem", True)

    def __sub__(self, other: Length) -> Length:
        """Terms cancel, so that `a[i : i + 3]` is known to be short."""
        ours, theirs = _terms(self.value), _terms(raw(self.builder, other))
        if not ours.keys() & theirs.keys() - {None}:
            return self._op("sub", False, other)
        ours.subtract(theirs)
        return sum(n * (wrap(self.builder, x) if x else 1) for x, n in ours.items() if n)

    def __bool__(self) -> bool:
        raise TypeError("A run-time length is neither true nor false")


def wrap(builder: Builder, value: ir.Value) -> Length:
    return value.detail.item() if value.op == "constant" else Symbol(value, builder)


def raw(builder: Builder, length: Length) -> ir.Value:
    if isinstance(length, Symbol):
        return length.value
    if type(length) is bool:
        return builder.constant(length, ir.BOOL)
    return builder.constant((length + 2**63) % 2**64 - 2**63)


def _terms(value: ir.Value, depth: int = _DEEPEST // 2) -> Counter[ir.Value | None]:
    """A sum's terms, with their factors. None stands for 1."""
    if value.op == "constant":
        return Counter({None: int(value.detail)})
    if value.op not in ("add", "sub") or not depth:
        return Counter({value: 1})
    terms, second = (_terms(arg, depth - 1) for arg in value.args)
    (terms.update if value.op == "add" else terms.subtract)(second)
    return terms


def formula(length: Length | ir.Value, depth: int = _DEEPEST) -> Formula | None:
    """How a length follows from the launch's scalars alone, if it does."""
    value = length.value if isinstance(length, Symbol) else length
    if not isinstance(value, ir.Value) or value.op == "scalar":
        return value
    if value.op == "constant":
        return int(value.detail) if value.type == ir.I64 else value
    if not depth or not value.args or value.detail is not None:
        return None
    args = []
    for arg in value.args:
        if (inner := formula(arg, depth - 1)) is None:
            return None
        args.append(inner)
    return value.op, value.type, *args


def computed(builder: Builder, recipe: Formula) -> ir.Value:
    """The inverse of `formula`."""
    if not isinstance(recipe, tuple):
        return recipe if isinstance(recipe, ir.Value) else builder.constant(recipe)
    op, type_, *args = recipe
    return builder.op(op, *[computed(builder, arg) for arg in args], to=type_)


class Bounds:
    """Finds the least and the greatest value of a length, asking about the launch as needed."""

    def __init__(self, ask: Oracle) -> None:
        self._ask = ask
        self.numbers: dict[ir.Value, int] = {}
        """The scalars that can be asked about, and what a `Question` calls them."""
        self.extents: set[ir.Value] = set()
        """Those of them that are the lengths of axes."""
        self.ceilings: dict[ir.Value, list[ir.Value]] = {}
        self.examples: dict[ir.Value, list[ir.Value]] = {}
        """What a length was on the paths that met, or its loop's bounds. It may outgrow them."""

    def span(self, length: Length) -> Span:
        """Sure bounds, for which only the lengths of short axes count."""
        return self._span(length.value, {}, False) if isinstance(length, Symbol) else (length,) * 2

    def room(self, length: Length) -> float:
        """A capacity that will do for a length, unless it is infinite. It must still be checked."""
        return self._span(length.value, {}, True)[1] if isinstance(length, Symbol) else int(length)

    def tight_room(self, length: Length) -> float:
        """The same from the very values of the integer arguments, which the program is tied to."""
        if not isinstance(length, Symbol):
            return int(length)
        known: dict[ir.Value, Span] = {}
        constants: dict[ir.Value, ir.Value | None] = {}
        seen, pending, builder = set[ir.Value](), [length.value], Builder()
        while pending and len(seen) < _MOST_VALUES:
            if (value := pending.pop()) in seen:
                continue
            seen.add(value)
            if (now := self._now(value, builder, constants)) and value.type.kind != "f":
                known[value] = (int(now.detail),) * 2
            elif not ir.accessed(value):
                pending += *value.args, *self.ceilings.get(value, ()), *self.examples.get(value, ())
        return self._span(length.value, known, True)[1]

    def _now(
        self, value: ir.Value, builder: Builder, constants: dict[ir.Value, ir.Value | None]
    ) -> ir.Value | None:
        """A value as a constant, if it follows from the launch's integers alone."""
        if value.op == "constant":
            return value
        if value in self.numbers and value.type.kind != "f":
            return builder.constant(self._ask(Question("value", self.numbers[value])), value.type)
        if value not in constants and len(constants) < _MOST_VALUES:
            constants[value] = None
            if value.args and value.detail is None:
                args = [now for x in value.args if (now := self._now(x, builder, constants))]
                if len(args) == len(value.args):
                    result = builder.op(value.op, *args, to=value.type)
                    constants[value] = result if result.op == "constant" else None
        return constants.get(value)

    def _span(self, value: ir.Value, known: dict[ir.Value, Span], roomy: bool) -> Span:
        if value not in known:
            known[value] = self._find(value, known, roomy)
        return known[value]

    def _find(self, value: ir.Value, known: dict[ir.Value, Span], roomy: bool) -> Span:
        def of(inner: ir.Value) -> Span:
            return self._span(inner, known, roomy)

        if value.op == "constant" and value.type.kind != "f":
            return (int(value.detail),) * 2
        if value in self.numbers:
            return self._of_scalar(value, roomy)
        if roomy and value in self.examples:
            return 0, max(of(x)[1] for x in self.examples[value])
        unknown = (0, 1) if value.type == ir.BOOL else _ANY
        if value.detail is not None or value.type.kind == "f" or len(known) > 1000:
            return unknown
        if value not in self.ceilings:
            return _of_operation(value, [of(arg) for arg in value.args]) or unknown
        highs = [high for low, high in map(of, self.ceilings[value]) if low >= 0]
        own = formula(value) and _of_operation(value, [of(arg) for arg in value.args])
        low, high = own or _ANY
        return max(low, 0), min([high, *highs])

    def _of_scalar(self, value: ir.Value, roomy: bool) -> Span:
        number, low = self.numbers[value], -math.inf
        if value in self.extents:
            if (low := self._ask(Question("length", number))) <= SHORT:
                return low, low
        elif value.type.kind == "f":
            return _ANY
        high = self._ask(Question("capacity", number)) if roomy else math.inf
        return max(low, -high), high


def _of_operation(value: ir.Value, spans: list[Span]) -> Span | None:
    match value.op, spans:
        case "add", [(a, b), (c, d)]:
            return a + c, b + d
        case "sub", [(a, b), (c, d)]:
            return a - d, b - c
        case "neg", [(a, b)]:
            return -b, -a
        case "mul", [first, second]:
            corners = [x * y if x and y else 0 for x in first for y in second]
            return min(corners), max(corners)
        case "quot" | "shr", [(a, b), (c, d)] if c == d and c >= (value.op == "quot"):
            by = c if value.op == "quot" else 2**c
            low, high = (x if math.isinf(x) else x // by for x in (a, b))
            return low, high + (high < 0)
        case "quot", [(a, b), _]:
            return -max(-a, b), max(-a, b)
        case "rem", [(a, b), (c, d)] if a == b >= 0 and c == d > 0:
            return (a % c,) * 2
        case "cast", [(a, b)] if value.type == ir.I64 or (
            a >= 0 and b < 2 ** (value.type.bits - 1)
        ):
            return a, b
        case "cast", [(a, b)] if value.args[0].op == "scalar":
            return a, b  # a narrow argument, which was widened to be passed
        case "lt" | "le", [(a, b), (c, d)]:
            strict = value.op == "lt"
            return int(b + strict <= c < math.inf), int(a + strict <= d)
        case "eq", [(a, b), (c, d)]:
            return int(a == b == c == d), int(a <= d and c <= b)
        case "and" | "or", [first, second] if value.type == ir.BOOL:
            pick = min if value.op == "and" else max
            return pick(first[0], second[0]), pick(first[1], second[1])
        case "select", [(sure, possible), first, second]:
            return (
                _of_select(value, first, second) if sure != possible else [second, first][sure > 0]
            )
    return None


def _of_select(value: ir.Value, first: Span, second: Span) -> Span:
    test, *choices = value.args
    if test.op in ("lt", "le") and set(test.args) == set(choices):
        pick = min if test.args[0] is choices[0] else max
        return pick(first[0], second[0]), pick(first[1], second[1])
    return min(first[0], second[0]), max(first[1], second[1])
