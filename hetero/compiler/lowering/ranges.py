"""Works out, ahead of an items loop, whether its checks are sure to pass.

Each subscript gets a range, in terms of values that are known before the loop. Where the range is a
constant one, the check is settled now. Otherwise the lowering tests it once, and runs a copy of the
loop without those checks if it holds; the copy that has them is left to find the fault.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple

from hetero.compiler import ir
from hetero.compiler.builder import Builder
from hetero.compiler.division import division_in
from hetero.compiler.ir import BOOL, I64, U64, Value

_WIDEST_LOOP = 2**31
_LARGEST_FACTOR = 2**28
_SAFE = 2**62
_NOT_LEAN = 24
"""With more checks left than this, a copy would double the compile time for little."""
_WORTH = 50
"""A loop is worth copying if that saves a check, or a mask, in this many of its operations."""


class Range(NamedTuple):
    """If all of `provided` hold, a value is `low` plus 0 to `width`, both uint64 and wrapping."""

    low: Value
    width: Value
    widest: int
    """A constant bound on `width`, which is how we know that it has not wrapped."""
    provided: tuple[Value, ...] = ()


class Proof(NamedTuple):
    """The `checks` pass if `condition` holds."""

    checks: frozenset[ir.Check]
    condition: Value


class Ranges:
    """The analysis of one items loop, for all its items at once or else for the current one."""

    def __init__(
        self,
        builder: Builder,
        loop: ir.Items,
        lowered: Callable[[Value], Value],
        rows: int | None,
        start: Value | None = None,
    ) -> None:
        """`rows` is None if the loop's row and column are known, and are to be treated so.

        Columns before `start` are left out.
        """
        self._ir, self._op, self._lowered = builder, builder.op, lowered
        statements = list(ir.walk(loop.body))
        self._checks = [s for s in statements if isinstance(s, ir.Check)]
        self._inner = {s for s in statements if isinstance(s, Value)}
        self._counters = {
            s.counter.value: s.counter for s in statements if isinstance(s, ir.Loop) and s.counter
        }
        if rows:
            zero, one = builder.constant(0), builder.constant(1)
            self._inner |= {loop.row, loop.column} if rows > 1 else {loop.column}
            self._counters[loop.row] = ir.Counter(loop.row, zero, builder.constant(rows), one)
            self._counters[loop.column] = ir.Counter(loop.column, start or zero, loop.stop, one)
        self._known: dict[Value, Value | None] = {}
        self._ranges: dict[Value, Range | None] = {}
        for value in (s for s in statements if isinstance(s, Value)):
            self.of(value)  # in order, so that a long chain needs no deep recursion

    def proofs(self) -> tuple[frozenset[ir.Check], Proof]:
        """The checks that always pass, and a test for as many as possible of the others."""
        conditions = {check: self.inside(check.value, check.limit) for check in self._checks}
        true, false = (self._ir.constant(truth, BOOL) for truth in (True, False))
        tests = {check: test for check, test in conditions.items() if test not in (true, false)}
        together = reduce(partial(self._op, "and"), dict.fromkeys(tests.values()), true)
        sure = frozenset(check for check, test in conditions.items() if test is true)
        return sure, Proof(frozenset(tests), together)

    def inside(self, value: Value, end: Value) -> Value:
        """A test that a value is always below an `end`, both taken as unsigned."""
        op, span, limit = self._op, self.of(value), self._invariant(end)
        if not span or not limit:
            return self._ir.constant(False, BOOL)
        limit = self._ir.cast(limit, U64)
        inside = op("lt", span.low, limit)
        if span.widest:
            inside = op("and", inside, op("lt", span.width, op("sub", limit, span.low)))
        return reduce(partial(op, "and"), span.provided, inside)

    def _invariant(self, value: Value) -> Value | None:
        """The value, computed before the loop, if it is the same throughout."""
        if value not in self._inner:
            return self._lowered(value)
        if value not in self._known:
            pure = value.args and not ir.accessed(value)
            args = [known for arg in value.args if (known := self._invariant(arg))]
            self._known[value] = None
            if pure and len(args) == len(value.args) and value.type.kind != "f":
                self._known[value] = self._op(value.op, *args, to=value.type)
        return self._known[value]

    def of(self, value: Value) -> Range | None:
        if value not in self._ranges:
            known = self._invariant(value)
            if value.type not in (I64, U64):
                found = None
            elif known:
                found = self._fixed(self._ir.cast(known, U64), 0)
            else:
                found = self._varying(value)
            self._ranges[value] = found if found and found.widest < _SAFE else None
        return self._ranges[value]

    def _fixed(self, low: Value | int, width: int) -> Range:
        low = low if isinstance(low, Value) else self._ir.constant(low, U64)
        return Range(low, self._ir.constant(width, U64), width)

    def _varying(self, value: Value) -> Range | None:
        if value in self._counters:
            return self._counted(self._counters[value])
        if value.op == "select" and (division := division_in(value)) and division.symbol == "%":
            return self._below(self._invariant(division.divisor))
        constant = next((int(arg.detail) for arg in value.args if arg.op == "constant"), None)
        match value.op, [self.of(arg) for arg in value.args]:
            case "add", [Range() as a, Range() as b]:
                return self._sum(a, b)
            case "sub", [Range() as a, Range() as b]:
                return self._sum(a, self._negated(b))
            case "neg", [Range() as a]:
                return self._negated(a)
            case "mul", [Range() as a, Range(widest=0) as b] | [Range(widest=0) as b, Range() as a]:
                return self._scaled(a, b.low)
            case "shl", [Range() as a, Range(low=Value("constant") as count, widest=0)]:
                return self._scaled(a, self._op("shl", 1, count))
            case "shr", [Range() as a, Range(low=count, widest=0)]:
                low, high = (
                    self._op("shr", x, count) for x in (a.low, self._op("add", a.low, a.width))
                )
                provided = (*a.provided, self._op("lt", a.low, _SAFE))
                return Range(low, self._op("sub", high, low), a.widest, provided)
            case "select", [_, Range() as a, Range() as b]:
                return self._extreme(value, a, b)
            case "and", _ if constant is not None and 0 <= constant < _SAFE:
                return self._fixed(0, constant)
            case "cast", _ if value.args[0].type.kind in "ub" and value.args[0].type.bits < 64:
                return self._fixed(
                    0, 1 if value.args[0].type == BOOL else 2 ** value.args[0].type.bits - 1
                )
            case "cast", [a]:
                return a
        return None

    def _below(self, limit: Value | None) -> Range | None:
        if not limit:
            return None
        width = self._op("sub", self._ir.cast(limit, U64), 1)
        provided = (self._op("lt", width, _WIDEST_LOOP),)
        return Range(self._ir.constant(0, U64), width, _WIDEST_LOOP, provided)

    def _sum(self, a: Range, b: Range) -> Range:
        low, width = self._op("add", a.low, b.low), self._op("add", a.width, b.width)
        return Range(low, width, a.widest + b.widest, (*dict.fromkeys(a.provided + b.provided),))

    def _negated(self, a: Range) -> Range:
        return a._replace(low=self._op("neg", self._op("add", a.low, a.width)))

    def _scaled(self, a: Range, factor: Value) -> Range:
        op, provided = self._op, a.provided
        if factor.op != "constant":
            largest, provided = _LARGEST_FACTOR, (*provided, op("lt", factor, _LARGEST_FACTOR))
        elif (largest := int(factor.detail)) > 2**63:
            return self._scaled(self._negated(a), op("neg", factor))
        return Range(
            op("mul", a.low, factor), op("mul", a.width, factor), a.widest * largest, provided
        )

    def _extreme(self, select: Value, a: Range, b: Range) -> Range | None:
        """The range of a `min` or a `max`, which is how subscripts are clamped."""
        op, (test, *choices) = self._op, select.args
        if test.op not in ("lt", "le") or set(test.args) != set(choices) or select.type != I64:
            return None

        def pick(x: Value, y: Value) -> Value:
            below = op("lt", self._ir.cast(x, I64), self._ir.cast(y, I64))
            return op("select", below, *((x, y) if test.args[0] is choices[0] else (y, x)))

        low, high = pick(a.low, b.low), pick(op("add", a.low, a.width), op("add", b.low, b.width))
        provided = (*self._unwrapped(a), *self._unwrapped(b))
        return Range(low, op("sub", high, low), max(a.widest, b.widest), provided)

    def _unwrapped(self, a: Range) -> tuple[Value, ...]:
        """The conditions under which a range's ends can be compared as signed numbers."""
        return (*a.provided, self._op("lt", self._op("add", a.low, _SAFE), 2 * _SAFE))

    def _counted(self, counter: ir.Counter) -> Range | None:
        op, start, stop = self._op, self.of(counter.start), self.of(counter.stop)
        if not start or not stop or counter.step.op != "constant":
            return None
        rising = counter.step.detail > 0
        first, last = (start, stop) if rising else (stop, start)
        low = op("add", first.low, int(not rising))
        width = op("sub", op("sub", op("add", last.low, last.width), int(rising)), low)
        provided = (op("lt", width, _WIDEST_LOOP), *self._unwrapped(start), *self._unwrapped(stop))
        widest = int(width.detail) if width.op == "constant" else _WIDEST_LOOP
        return Range(low, width, max(widest, 1), provided)


def worth_copying(loop: ir.Items, proof: Proof, other_savings: int) -> bool:
    statements = list(ir.walk(loop.body))
    remaining = sum(isinstance(s, ir.Check) for s in statements) - len(proof.checks)
    savings = len(proof.checks) + other_savings
    return savings * _WORTH >= len(statements) and remaining <= _NOT_LEAN


def unconditional(loop: ir.Items) -> set[ir.Check]:
    """The checks that every item makes once, unless an earlier one fails."""
    found: set[ir.Check] = set()

    def visit(body: ir.Body) -> set[ir.Label]:
        """Returns the labels to which some path leaves the body."""
        exits: set[ir.Label] = set()
        for statement in body:
            match statement:
                case ir.Check() if not exits:
                    found.add(statement)
                case ir.Block(label, inner) if not exits:
                    exits = visit(inner) - {label}
                case ir.Block() | ir.If() | ir.Loop() | ir.Exit():
                    within = list(ir.walk((statement,)))
                    own = {s.label for s in within if isinstance(s, ir.Block)}
                    exits |= {s.label for s in within if isinstance(s, ir.Exit)} - own
        return exits

    visit(loop.body)
    return found


def without(loop: ir.Items, checks: frozenset[ir.Check]) -> ir.Items:
    """A copy of a loop that lacks some checks, and has labels of its own."""
    labels: dict[ir.Label, ir.Label] = {}

    def copy(statement: ir.Statement) -> ir.Statement:
        match statement:
            case ir.If(_, then, otherwise):
                return replace(statement, then=copy_all(then), otherwise=copy_all(otherwise))
            case ir.Block(label, body):
                labels[label] = ir.Label()
                return replace(statement, label=labels[label], body=copy_all(body))
            case ir.Loop(body):
                return replace(statement, body=copy_all(body))
            case ir.Exit(label):
                return ir.Exit(labels[label])
        return statement

    def copy_all(body: ir.Body) -> ir.Body:
        return tuple(copy(statement) for statement in body if statement not in checks)

    return replace(loop, body=copy_all(loop.body))
