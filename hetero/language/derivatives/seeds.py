"""Gives a function's arguments their tangents, and reads its derivatives off its result."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

from hetero.language.arrays.views import Length, Lengths, View, flat_position
from hetero.language.derivatives import duals, nests
from hetero.language.derivatives.duals import Dual, Level, Machine, Maybe
from hetero.language.kernel import built_in, static
from hetero.language.promotion import COMPLEX, REAL, Kind, describe, rank
from hetero.language.trees import leaves, shaped_like
from hetero.language.types import Bool, Complex, Number

built_in(globals())

MAX_INPUTS = 64


@static
def new_level(machine: Machine) -> Level:
    """It is open, for the arrays that are made, while a variable of kernel code holds it."""
    return Level(machine)


@static
def chosen(arguments: tuple[Any, ...], argnums: Any) -> Any:
    """The argument that `argnums` names, or a tuple of those."""
    places = argnums if isinstance(argnums, tuple) else (argnums,)
    count = len(arguments)
    if not all(type(k) is int for k in places):
        raise TypeError("`argnums` must be a constant int, or a tuple of them")
    if not all(-count <= k < count for k in places):
        raise TypeError(f"`argnums` is {argnums}, but there are {count} positional argument(s)")
    if len({k % count for k in places}) < len(places):
        raise TypeError(f"`argnums` is {argnums}, which names an argument twice")
    return tuple([arguments[k] for k in places]) if places is argnums else arguments[argnums]


@static
def replaced(arguments: tuple[Any, ...], argnums: Any, inputs: Any) -> tuple[Any, ...]:
    """The arguments, with `inputs` in place of the chosen ones."""
    new = list(arguments)
    pairs = zip(argnums, inputs, strict=True) if type(argnums) is not int else [(argnums, inputs)]
    for k, value in pairs:
        new[k] = value
    return tuple(new)


@dataclass(frozen=True, eq=False)
class Input:
    """A number or an array, with a direction for each real number that there is room for in it."""

    leaf: Any
    kind: Kind
    rooms: tuple[int, ...]
    first: int

    @property
    def units(self) -> tuple[Number, ...]:
        return (self.kind(1), self.kind(1j)) if rank(self.kind) == COMPLEX else (self.kind(1),)

    @property
    def size(self) -> int:
        return math.prod(self.rooms)

    def directions(self, position: int) -> range:
        start = self.first + position * len(self.units)
        return range(start, start + len(self.units))


@static
def along_axes(level: Level, inputs: Any) -> tuple[Any, Any]:
    """The nest of each `Input`, and the inputs as duals."""
    machine, width = level.machine, 0

    def placed(leaf: Any) -> Input:
        nonlocal width
        kind = _differentiable(leaf.kind if isinstance(leaf, View) else _kind(machine, leaf))
        new = Input(leaf, kind, tuple(map(machine.room, nests.shape_of(leaf))), width)
        width += new.size * len(new.units)
        return new

    places = nests.each_leaf(machine, placed, inputs)
    if width > MAX_INPUTS:
        raise TypeError(
            f"This derivative has over {MAX_INPUTS} inputs. Each adds to the cost, so forward mode "
            "is the wrong tool for so many. Use a library with reverse mode, or `ht.jvp` for one "
            "direction"
        )
    return places, _each_input(partial(_seeded, level), places)


def _each_input(function: Any, places: Any) -> Any:
    return shaped_like(places, [function(x) if type(x) is Input else x for x in leaves(places)])


def _seeded(level: Level, own: Input) -> Any:
    e = level.machine.arrays
    for length, room in zip(nests.shape_of(own.leaf), own.rooms, strict=True):
        e.require(
            length <= room, "an input has grown to length {value}, past {limit}", length, room
        )

    def element(index: Lengths) -> Number:
        position, tangents = flat_position(index, own.rooms), {}
        for k in [position] if type(position) is int else range(own.size):
            is_here = type(position) is int or e.binary("==", e.number(position), k)
            for direction, unit in zip(own.directions(k), own.units, strict=True):
                tangents[direction] = Maybe(is_here, unit)
        return duals.dual(level, nests.at(own.leaf, index), tangents)

    return nests.tabulated(level.machine, nests.shape_of(own.leaf), element)


@static
def along(level: Level, primals: Any, tangents: Any) -> Any:
    """The primals as duals, with one direction. A tangent of 0 is absent."""
    if not isinstance(primals, tuple | list) or not isinstance(tangents, tuple | list):
        raise TypeError("`ht.jvp` takes two tuples, as in `ht.jvp(f, (x,), (dx,))`")
    machine = level.machine

    def seeded(x: Number, dx: Number) -> Number:
        dx = duals.cast(machine, _differentiable(_kind(machine, x)), dx)
        return duals.dual(level, x, {0: Maybe(_moves(machine, dx), dx)})

    return nests.each_number(machine, seeded, primals, tangents)


def _moves(machine: Machine, tangent: Number) -> Bool:
    """Whether a tangent is other than 0, or is itself being differentiated."""
    if type(tangent) is not Dual:
        return machine.call(bool, tangent)
    varies = duals.presence(machine, tangent.tangents.values())
    return machine.binary("|", varies, _moves(machine, tangent.value))


def _kind(machine: Machine, x: Any) -> Kind:
    return machine.kind(duals.plain(x))


def _differentiable(kind: Kind) -> Kind:
    if rank(kind) < REAL:
        raise TypeError(
            f"A derivative is taken with respect to a value of type {describe(kind)}. Make it a "
            "float, or pass it as another argument"
        )
    return kind


@static
def require_real(level: Level, result: Any) -> None:
    kind = _kind(level.machine, result)
    if kind is None or rank(kind) != REAL:
        what = f"a {describe(kind)}" if kind else "no single number"
        raise TypeError(
            f"A gradient needs a function that returns a real number, and this returns {what}. "
            "Return a float; for several numbers or complex ones, use `ht.jacobian` or `ht.jvp`"
        )


@static
def with_aux(result: Any, has_aux: Any) -> tuple[Any, Any]:
    """What is to be differentiated, and what is only passed on."""
    if type(has_aux) is not bool:
        raise TypeError("`has_aux` must be the constant True or False")
    if has_aux and not (isinstance(result, tuple | list) and len(result) == 2):
        raise TypeError("With `has_aux`, the function must return a pair")
    return tuple(result) if has_aux else (result, None)


@static
def values(level: Level, result: Any) -> Any:
    """A result without its tangents at a level."""
    return nests.each_number(level.machine, lambda x: duals.primal(x, level), result)


@static
def tangents(level: Level, result: Any) -> Any:
    """The tangents of a result, at a level that has one direction."""
    return nests.each_number(level.machine, lambda x: duals.tangent_of(x, level, 0), result)


@static
def slopes(level: Level, result: Any, places: Any) -> Any:
    """The form of the result, with the form of the inputs in place of each of its leaves."""

    def row(output: Any) -> Any:
        return _each_input(partial(_block, level, output), places)

    return nests.each_leaf(level.machine, row, result)


def _block(level: Level, output: Any, own: Input) -> Any:
    """The derivatives of a number or an array in another, with the axes of the output first."""
    leading = nests.shape_of(output)

    def element(index: Lengths) -> Number:
        y = nests.at(output, index[: len(leading)])
        return among(y, flat_position(index[len(leading) :], own.rooms), 0, own.size)

    def among(y: Number, position: Length, low: int, high: int) -> Number:
        if type(position) is int or high - low <= 1:
            return _slope(level, y, own, position if type(position) is int else low)
        middle = (low + high) // 2
        halves = [partial(among, y, position, *ends) for ends in ((low, middle), (middle, high))]
        return level.machine.arrays.choose(position < middle, *halves)

    return nests.tabulated(level.machine, leading + nests.shape_of(own.leaf), element)


def _slope(level: Level, y: Number, own: Input, position: int) -> Number:
    machine, kind = level.machine, _kind(level.machine, y)
    if rank(kind) < REAL:
        raise TypeError(f"A result of type {describe(kind)} has no derivative. Return a float")
    if rank(kind) == rank(own.kind) == COMPLEX:
        raise TypeError(
            "A complex function of a complex number need not have a derivative. Use `ht.jvp` for "
            "one direction, or differentiate its .real and .imag"
        )
    slope, *imag = (duals.tangent_of(y, level, k) for k in own.directions(position))
    if rank(kind) == COMPLEX:
        return slope
    return duals.cast(machine, own.kind, machine.call(_conjugated, slope, *imag) if imag else slope)


def _conjugated(real: Number, imag: Number) -> Complex:
    return complex(real, 0 - imag)
