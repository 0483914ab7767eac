"""A kernel's integers as polynomials in *unknowns*, and its conditions as constraints on those.

An unknown is whatever is no sum or product: an argument, the index, a loop's variable, a loaded
number, a quotient. Each comes with the bounds that its definition gives. The arithmetic is that of
the integers, so only int64 is followed, and only while the coefficients are too small to wrap it.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from hetero.compiler import ir
from hetero.compiler.builder import Builder
from hetero.compiler.ir import BOOL, I64, Value
from hetero.compiler.races.accesses import ITEM, LAUNCH, Access, Branch, Guard, Survey
from hetero.compiler.races.inequalities import ONE, Sum, contradict, plus
from hetero.language.groups import Shape, axes

_DEEPEST = 40
_MOST_TERMS = 24
_LARGEST = 2**40


class Given(NamedTuple):
    """What a launch knows and the compiler does not."""

    axes: tuple[range, ...] = ()
    """The indices, or the groups."""
    scalars: Mapping[int, Any] = {}


class Constraint(NamedTuple):
    """`total` is 0 or, unless `exact`, more."""

    total: Sum
    exact: bool = False


@dataclass(eq=False)
class Unknown:
    value: Value | None
    level: int
    bounds: list[Sum] = field(default_factory=list)
    """None of them is negative."""


def impossible(constraints: Sequence[Constraint]) -> bool:
    return contradict(*([x.total for x in constraints if x.exact == k] for k in (True, False)))


def number(total: Sum) -> int | None:
    """The value of a polynomial that has no unknowns."""
    return total.get(ONE, 0) if total.keys() <= {ONE} else None


class Polynomials:
    def __init__(self, survey: Survey, size: Shape, given: Given) -> None:
        self.unknowns: list[Unknown] = []
        self.wanted: set[Value] = set()
        """The launch's values that would make more of the arithmetic linear, were they known."""
        self.survey, self.rows, self._given = survey, math.prod(axes(size)[:-1]), given
        self._builder = Builder()
        self._sums: dict[Hashable, Sum] = {}
        self._constants: dict[Value, Value | None] = {}
        self._depth = 0
        for actor in survey.actors:
            for k, coordinate in enumerate(actor.args[1:]):
                self._sums[coordinate] = self._coordinate(coordinate, given.axes[k : k + 1])

    def of(self, value: Value) -> Sum:
        if value not in self._sums:
            self._depth += 1
            total = self._expanded(value) if self._depth < _DEEPEST else None
            self._depth -= 1
            large = total and max(abs(c) if term else 0 for term, c in total.items()) > _LARGEST
            if total is None or large or len(total) > _MOST_TERMS:
                total = self._unknown(value, self.survey.level(value))
            self._sums[value] = total
        return self._sums[value]

    def fresh(self, low: int, high: int) -> Sum:
        """An unknown that may be any of some numbers, and another for each index."""
        x = self._unknown(None, ITEM)
        return self._bounded(x, plus(x, -low), plus({ONE: high}, x, -1))

    def level(self, total: Sum) -> int:
        return max((self.unknowns[k].level for term in total for k in term), default=LAUNCH)

    def relevant(
        self, about: Iterable[Sum], facts: Iterable[Constraint | None]
    ) -> list[Constraint]:
        """The facts that bear on some polynomials, and the bounds of all the unknowns in either."""
        seeds = self._closure(about)
        varying = {k for k in seeds if self.unknowns[k].level > LAUNCH}
        kept = [x for x in facts if x and not varying.isdisjoint(self._closure([x.total]))]
        unknowns = seeds | self._closure(x.total for x in kept)
        return kept + [Constraint(x) for k in sorted(unknowns) for x in self.unknowns[k].bounds]

    def renamed(self, total: Sum, shared: int) -> Sum:
        """The same for a second index, which has its own unknowns above the level `shared`."""
        return {
            tuple(sorted(k if self.unknowns[k].level <= shared else ~k for k in term)): coefficient
            for term, coefficient in total.items()
        }

    def subscripts(self, access: Access) -> tuple[Sum, ...] | None:
        """For a local array, just the offset. None if they can't be told from the offset."""
        array, offset = access.array, self.of(access.offset)
        if array.dtype.kind == "c":
            if any(c % 2 for term, c in offset.items() if term):
                return None
            offset = {term: c // 2 for term, c in offset.items() if c // 2}
        if array.local:
            return (offset,)
        start, *strides = array.extents
        axis_of = {min(self.of(x))[0]: k for k, x in enumerate(strides) if x.op == "scalar"}
        subscripts: list[Sum] = [{} for _ in strides]
        for term, coefficient in plus(offset, self.of(start), -1).items():
            found = [axis_of[k] for k in term if k in axis_of] or [-1]
            others = tuple(k for k in term if k not in axis_of)
            if len(found) > 1 or (found == [-1] and strides[-1].op != "constant"):
                return None
            if any(self._hides_extents(self.unknowns[k].value) for k in others):
                return None
            subscripts[found[0]][others] = coefficient
        return tuple(subscripts)

    def constraints(self, guard: Guard) -> Iterator[Constraint | None]:
        """What holds under a guard or after a check. None stands for what can't be put so."""
        match guard:
            case Branch(condition, taken):
                yield from self._condition(condition, taken, 0)
            case ir.Check(value, limit, when=None) if value.type == limit.type == I64:
                yield Constraint(self.of(value))
                yield self._below(value, limit)
            case ir.Items(row, column, stop):
                yield Constraint(self.of(row))
                yield Constraint(plus({ONE: self.rows - 1}, self.of(row), -1))
                yield Constraint(self.of(column))
                yield self._below(column, stop)
            case _:
                yield None

    def _closure(self, totals: Iterable[Sum]) -> set[int]:
        found: set[int] = set()
        pending = list(totals)
        while pending:
            new = {k for term in pending.pop() for k in term} - found
            pending += [bound for k in new for bound in self.unknowns[k].bounds]
            found |= new
        return found

    def _below(self, a: Value, b: Value, by: int = 1) -> Constraint:
        return Constraint(plus(plus(self.of(b), self.of(a), -1), -by))

    def _condition(self, test: Value, taken: bool, depth: int) -> Iterator[Constraint | None]:
        """Only what is true together: of a choice among cases nothing is said."""
        args = test.args
        if (constant := self._constant(test)) is not None:
            yield Constraint({} if bool(constant.detail) == taken else {ONE: -1})
        elif depth > _DEEPEST:
            yield None
        elif test.op == "not":
            yield from self._condition(args[0], not taken, depth + 1)
        elif test.op == ("and" if taken else "or"):
            for part in args:
                yield from self._condition(part, taken, depth + 1)
        elif test.op == "select" and (chosen := _only_way(test, taken)) is not None:
            yield from self._condition(args[0], chosen, depth + 1)
            yield from self._condition(args[1 if chosen else 2], taken, depth + 1)
        elif test.op not in ("lt", "le", "eq", "ne") or args[0].type != I64:
            yield None
        elif test.op in ("lt", "le"):
            a, b = args if taken else args[::-1]
            yield self._below(a, b, int((test.op == "lt") == taken))
        elif (test.op == "eq") == taken:
            yield Constraint(plus(self.of(args[0]), self.of(args[1]), -1), exact=True)
        elif self._is_bit(args[0]) and number(other := self.of(args[1])) in (0, 1):
            yield Constraint(plus(plus(self.of(args[0]), other), -1), exact=True)
        else:
            yield None

    def _is_bit(self, value: Value) -> bool:
        return value.op == "and" and number(self.of(value.args[1])) == 1

    def _coordinate(self, value: Value, ranges: tuple[range, ...]) -> Sum:
        x = self._unknown(value, self.survey.level(value))
        for axis in ranges:
            self._bounded(x, x, plus({ONE: len(axis) - 1}, x, -1))
            return plus(plus({}, axis.start), x, axis.step)
        return x

    def _unknown(self, value: Value | None, level: int) -> Sum:
        self.unknowns.append(Unknown(value, level))
        return {(len(self.unknowns) - 1,): 1}

    def _bounded(self, unknown: Sum, *bounds: Sum) -> Sum:
        self.unknowns[min(unknown)[0]].bounds += bounds
        return unknown

    def _constant(self, value: Value) -> Value | None:
        """The constant that a value is in this launch."""
        if value.op == "constant":
            return value
        if not self._given.scalars or self.survey.level(value) or self._depth > 2 * _DEEPEST:
            return None
        if value not in self._constants:
            result = None
            if value.op == "scalar" and value.detail in self._given.scalars:
                result = self._builder.constant(self._given.scalars[value.detail], value.type)
            elif value.args and value.detail is None:
                self._depth += 1
                args = [x for x in map(self._constant, value.args) if x]
                self._depth -= 1
                if len(args) == len(value.args):
                    result = self._builder.op(value.op, *args, to=value.type)
            self._constants[value] = result if result and result.op == "constant" else None
        return self._constants[value]

    def _number(self, value: Value) -> int | None:
        """A value that is of use only as a number."""
        if (constant := self._constant(value)) is not None:
            return int(constant.detail)
        if self.survey.level(value) == LAUNCH:
            self.wanted.add(value)
        return None

    def _expanded(self, value: Value) -> Sum | None:
        if value.type.kind == "f":
            return None
        if (constant := self._constant(value)) is not None:
            return plus({}, int(constant.detail))
        if value.type.kind != "i" and value.type.bits < 64:
            return self._between(value, 0, 1 if value.type == BOOL else 2**value.type.bits - 1)
        if value.type != I64:
            return None
        if value in self.survey.counters:
            return self._counter(self.survey.counters[value])
        match value.op, value.args:
            case "add" | "sub", (a, b):
                return plus(self.of(a), self.of(b), 1 if value.op == "add" else -1)
            case "neg", (a,):
                return plus({}, self.of(a), -1)
            case "cast", (a,) if a.type == I64 or (a.type.kind != "f" and a.type.bits < 64):
                return self.of(a)
            case "mul", (a, b):
                return self._product(a, b)
            case "select", (test, a, b):
                return self._choice(value, test, a, b)
            case "and", (a, b) if a.op == "constant":
                return self._by_number(value, b, int(a.detail))
            case "and" | "shl" | "shr" | "quot" | "rem", (a, b):
                by = self._number(b)
                return None if by is None else self._by_number(value, a, by)
        return None

    def _between(self, value: Value, low: int, high: int) -> Sum:
        x = self._unknown(value, self.survey.level(value))
        return self._bounded(x, plus(x, -low), plus(plus({}, high), x, -1))

    def _product(self, a: Value, b: Value) -> Sum:
        left, right, total = self.of(a), self.of(b), dict[tuple[int, ...], int]()
        for factor, other in ((a, right), (b, left)):
            if self.level(other) > LAUNCH:
                self._number(factor)
        for term, coefficient in left.items():
            shifted = {tuple(sorted(term + other)): c for other, c in right.items()}
            total = plus(total, shifted, coefficient)
        return total

    def _choice(self, value: Value, test: Value, a: Value, b: Value) -> Sum | None:
        if (taken := self._number(test)) is not None:
            return self.of(a if taken else b)
        then, otherwise = self.of(a), self.of(b)
        if (gap := number(plus(then, otherwise, -1))) is not None:
            return plus(otherwise, self.of(test), gap)
        if test.op not in ("lt", "le") or set(test.args) != {a, b}:
            return None
        x, sign = self._unknown(value, self.survey.level(value)), 1 if test.args[0] is a else -1
        return self._bounded(x, *(plus({}, plus(end, x, -1), sign) for end in (then, otherwise)))

    def _by_number(self, value: Value, a: Value, by: int) -> Sum | None:
        match value.op:
            case "shl":
                return plus({}, self.of(a), 1 << by)
            case "shr":
                return self._quotient(a, 1 << by, 0)
            case "and" if by >= 0 and (by + 1).bit_count() == 1:
                return plus(self.of(a), self._quotient(a, by + 1, 0), -(by + 1))
            case "and" if by >= 0:
                return self._between(value, 0, by)
            case "and" if by.bit_count() == 1:
                return plus({}, self._quotient(a, -by, 0), -by)
            case "quot" | "rem" if by > 0:
                quotient = self._quotient(a, by, 1 - by)
                return quotient if value.op == "quot" else plus(self.of(a), quotient, -by)
        return None

    def _quotient(self, a: Value, divisor: int, least: int) -> Sum:
        """That which leaves a remainder from `least` up, and below the divisor."""
        if (a, divisor, least) not in self._sums:
            x = self._sums[a, divisor, least] = self._unknown(a, self.survey.level(a))
            remainder = plus(self.of(a), x, -divisor)
            self._bounded(x, plus(remainder, -least), plus({ONE: divisor}, plus(remainder, 1), -1))
        return self._sums[a, divisor, least]

    def _counter(self, counter: ir.Counter) -> Sum | None:
        if not (step := self._number(counter.step)):
            return None
        self._number(counter.stop)
        turn = self._unknown(counter.value, self.survey.level(counter.value))
        current = plus(self.of(counter.start), turn, step)
        left = plus({}, plus(self.of(counter.stop), current, -1), 1 if step > 0 else -1)
        self._bounded(turn, turn, plus(left, -1))
        return current

    def _hides_extents(self, value: Value | None) -> bool:
        """Whether an unknown has an offset or a stride in it, as when a branch picks a row."""
        return value in self._with_extents

    @cached_property
    def _with_extents(self) -> set[Value | ir.Variable]:
        users: dict[Any, list[Value | ir.Variable]] = defaultdict(list)
        for statement in self.survey.statements:
            if isinstance(statement, ir.Assign):
                users[statement.value].append(statement.variable)
            elif isinstance(statement, Value) and not ir.accessed(statement):
                for source in [statement.detail] if statement.op == "read" else statement.args:
                    users[source].append(statement)
        arrays = self.survey.arrays.values()
        pending: list[Any] = [x for array in arrays for x in array.extents if x.op == "scalar"]
        found = set(pending)
        while pending:
            pending += (new := set(users[pending.pop()]) - found)
            found |= new
        return found


def _only_way(select: Value, taken: bool) -> bool | None:
    """The choice that `a and b`, or `a or b`, must have made to be true or false, if just one."""
    test, *arms = select.args
    for chosen, other in ((True, arms[1]), (False, arms[0])):
        if (other is test and chosen == taken) or (
            other.op == "constant" and other.detail != taken
        ):
            return chosen
    return None
