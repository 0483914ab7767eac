"""Dual numbers, and the chain rule.

A tangent is either a number or *absent*: the value does not depend on that input, on the path that
was taken. An absent tangent is never multiplied, so it costs nothing and can't turn an infinite
slope into a NaN. The interpreter takes one path, and always knows which it has. The front end may
not, once paths have met, and then holds a `Maybe`, which gives the same bits either way.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol, TypeAlias

import numpy as np

from hetero.language.arrays.engine import Engine
from hetero.language.arrays.views import Length
from hetero.language.kernel import built_in, static
from hetero.language.primitives import fma
from hetero.language.promotion import COMPLEX, WEAK, Kind, component, rank
from hetero.language.types import Bool, Function, Number

built_in(globals())


class Machine(Protocol):
    """Runs the kernel language, on numbers that may be dual."""

    @property
    def arrays(self) -> Engine: ...

    def call(self, function: Function, *arguments: Any) -> Any: ...

    def binary(self, symbol: str, left: Number, right: Number) -> Number: ...

    def unary(self, symbol: str, operand: Number) -> Number: ...

    def attribute(self, number: Number, name: str) -> Any: ...

    def kind(self, plain: Any) -> Kind | None:
        """The kind of a number that is not dual; None for anything else."""

    def room(self, length: Length) -> int:
        """A bound on the length of an axis."""

    def samples(self, array: Any) -> Iterable[Number]:
        """Numbers that between them have every level that an array's elements have."""


def current_machine() -> Any:
    """The front end and the interpreter each give their `Machine`. Plain Python has none."""
    return None


@dataclass(frozen=True, eq=False)
class Level:
    """One derivative that is being taken. One within it has a higher `order`, and never mixes."""

    machine: Machine
    order: int = field(default_factory=itertools.count().__next__)


@dataclass(frozen=True, eq=False, slots=True)
class Maybe:
    """A tangent that is `present` or absent, as only the running kernel knows."""

    present: Bool
    value: Number
    neutral: bool = False
    """Whether `value` is −0 when absent, so that adding it changes nothing."""


Tangent: TypeAlias = Any
"""A number or a `Maybe`."""
Slope: TypeAlias = Any
"""A partial derivative: a number, or a `Linear` map."""


@dataclass(frozen=True, slots=True)
class Linear:
    """A slope that needs no multiplication, such as −1."""

    apply: Callable[[Machine, Number], Number]


ONE = Linear(lambda machine, x: x)
MINUS_ONE = Linear(lambda machine, x: machine.unary("-", x))
_REAL = Linear(lambda machine, z: machine.attribute(z, "real"))
_IMAGINARY = Linear(lambda machine, z: machine.attribute(z, "imag"))
_CONJUGATE = Linear(lambda machine, z: machine.call(machine.attribute(z, "conjugate")))


@dataclass(frozen=True, eq=False, slots=True)
class Dual:
    """A float or complex number with its tangents, by direction, which all have its kind.

    The value and the tangents may be dual themselves, at lower levels.
    """

    level: Level
    value: Number
    tangents: dict[int, Tangent]

    @property
    def real(self) -> Number:
        return self._mapped(_REAL)

    @property
    def imag(self) -> Number:
        return self._mapped(_IMAGINARY) if rank(kind_of(self)) == COMPLEX else kind_of(self)(0)

    @property
    def dtype(self) -> np.dtype[Any]:
        if (kind := kind_of(self)) in WEAK:
            raise AttributeError("dtype")
        return np.dtype(kind)

    @static
    def conjugate(self) -> Number:
        return self._mapped(_CONJUGATE)

    def __neg__(self) -> Number:
        return self._mapped(MINUS_ONE)

    def __pos__(self) -> Number:
        return self

    def __bool__(self) -> bool:
        return bool(self.value)

    def __format__(self, spec: str) -> str:
        return format(self.value, spec)

    def __repr__(self) -> str:
        return f"{self.value} with tangents {self.tangents}"

    def _mapped(self, linear: Linear) -> Number:
        return chain(self.level, linear.apply(self.level.machine, self.value), [(self, linear)])


@static
def plain(value: Any) -> Any:
    """A value without tangents, at any level."""
    while type(value) is Dual:
        value = value.value
    return value


@static
def with_tangents(value: Number, source: Number) -> Number:
    """A plain number, with all the tangents of another of its kind."""
    if type(source) is not Dual:
        return value
    return Dual(source.level, with_tangents(value, source.value), source.tangents)


def kind_of(dual: Dual) -> Kind:
    return dual.level.machine.kind(plain(dual))


def tangents_in(value: Any) -> Iterator[tuple[Level, int]]:
    """The level and the direction of each tangent of a value, and of each of theirs."""
    if type(value) is Dual:
        yield from tangents_in(value.value)
        for direction, tangent in value.tangents.items():
            yield value.level, direction
            yield from tangents_in(tangent.value if type(tangent) is Maybe else tangent)


def innermost(values: Iterable[Any]) -> Level | None:
    """The highest level among some values, if any is dual."""
    levels = [value.level for value in values if type(value) is Dual]
    return max(levels, key=lambda level: level.order, default=None)


def has_level(value: Any, level: Level) -> bool:
    return type(value) is Dual and value.level is level


def primal(value: Any, level: Level) -> Any:
    """A value without its tangents at a level, which is its highest if it has it."""
    return value.value if has_level(value, level) else value


def dual(level: Level, value: Number, tangents: dict[int, Tangent]) -> Number:
    """A number with those of some tangents that are not known to be absent."""
    kept = {}
    for direction, tangent in sorted(tangents.items()):
        if type(tangent) is not Maybe or not isinstance(tangent.present, bool | np.bool):
            kept[direction] = tangent
        elif tangent.present:
            kept[direction] = tangent.value
    return Dual(level, value, kept) if kept else value


def chain(level: Level, value: Number, terms: Iterable[tuple[Dual, Slope]]) -> Number:
    """`value`, with the sum of some operands' tangents, each times the slope in that operand."""
    machine, tangents = level.machine, dict[int, Tangent]()
    kind = machine.kind(plain(value))
    for operand, slope in terms:
        factor = slope if type(slope) is Linear else as_factor(machine, kind, slope)
        step = partial(_added, machine, kind, factor)
        is_copy = slope is ONE and kind_of(operand) is kind
        for direction, tangent in operand.tangents.items():
            total = tangents.get(direction)
            if type(tangent) is Maybe:
                tangents[direction] = _perhaps_added(machine, step, total, tangent, is_copy)
            else:
                tangents[direction] = step(neutral(machine, total), tangent)
    return Dual(level, value, tangents) if tangents else value


def _added(machine: Machine, kind: Kind, slope: Slope, total: Number, tangent: Number) -> Number:
    """`total + slope * tangent`, where the total may be None."""
    if type(slope) is Linear:
        term = slope.apply(machine, tangent)
    elif total is None or rank(kind) == COMPLEX:
        term = machine.binary("*", slope, as_factor(machine, kind, tangent))
    else:
        return machine.call(fma, slope, cast(machine, kind, tangent), total)
    term = cast(machine, kind, term)
    return term if total is None else machine.binary("+", total, term)


def _perhaps_added(
    machine: Machine, step: Function, total: Tangent, tangent: Maybe, is_copy: bool
) -> Tangent:
    harmless = is_copy and tangent.neutral
    if total is None:
        return Maybe(tangent.present, step(None, tangent.value), harmless)
    if type(total) is Maybe and total.present is tangent.present:
        return Maybe(tangent.present, step(total.value, tangent.value), harmless and total.neutral)
    before = neutral(machine, total)
    after = step(before, tangent.value)
    after = after if harmless else machine.call(_either, tangent.present, after, before)
    if type(total) is not Maybe:
        return after
    return Maybe(machine.binary("|", total.present, tangent.present), after, neutral=True)


def neutral(machine: Machine, tangent: Tangent) -> Number:
    """A tangent as something to add to: −0 if it is absent at run time."""
    if type(tangent) is not Maybe:
        return tangent
    if tangent.neutral:
        return tangent.value
    zero = minus_zero(machine.kind(plain(tangent.value)))
    return machine.call(_either, tangent.present, tangent.value, zero)


def minus_zero(kind: Kind) -> Number:
    return kind(complex(-0.0, -0.0) if rank(kind) == COMPLEX else -0.0)


def tangent_of(value: Number, level: Level, direction: int) -> Number:
    """One tangent of a number, or 0 if it is absent."""
    zero = level.machine.kind(plain(value))(0)  # type: ignore[misc]
    tangent = value.tangents.get(direction, zero) if has_level(value, level) else zero
    if type(tangent) is Maybe:
        return level.machine.call(_either, tangent.present, tangent.value, zero)
    return tangent


def presence(machine: Machine, tangents: Iterable[Tangent]) -> Bool:
    """Whether any of some tangents is present."""
    found = False
    for tangent in tangents:
        if type(tangent) is not Maybe:
            return True
        found = machine.binary("|", found, tangent.present)
    return found


def cast(machine: Machine, kind: Kind, value: Number) -> Number:
    return value if machine.kind(plain(value)) is kind else machine.call(kind, value)


def as_factor(machine: Machine, kind: Kind, factor: Number) -> Number:
    """A factor of a product of some kind. A real one stays real, and acts on each component."""
    is_complex = rank(machine.kind(plain(factor))) == COMPLEX
    return cast(machine, kind if is_complex else component(kind), factor)


def _either(condition: Bool, first: Number, second: Number) -> Number:
    return first if condition else second
