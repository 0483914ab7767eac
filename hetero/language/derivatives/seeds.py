"""Gives a function's arguments their tangents, and reads its derivatives off its result."""

from collections.abc import Iterator
from typing import Any

from hetero.language.derivatives import duals
from hetero.language.derivatives.duals import Dual, Level, Machine, Maybe
from hetero.language.derivatives.nests import numbers_in, with_numbers
from hetero.language.kernel import built_in, static
from hetero.language.promotion import COMPLEX, REAL, Kind, describe, rank
from hetero.language.types import Bool, Complex, Number

built_in(globals())

MAX_INPUTS = 64


@static
def chosen(arguments: tuple[Any, ...], argnums: Any) -> Any:
    """The argument that `argnums` names, or a tuple of those."""
    places = argnums if isinstance(argnums, tuple | list) else (argnums,)
    count = len(arguments)
    if not all(type(k) is int for k in places):
        raise TypeError("`argnums` must be a constant int, or a tuple of them")
    if not all(-count <= k < count for k in places):
        raise TypeError(f"`argnums` is {argnums}, but there are {count} argument(s)")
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


@static
def along_axes(machine: Machine, inputs: Any) -> tuple[Level, Any]:
    """A new level, with a direction for each real number among the inputs, and those as duals."""
    numbers = numbers_in(machine, inputs)
    units = [_units(_input_kind(machine, x)) for x in numbers]
    if (width := sum(map(len, units))) > MAX_INPUTS:
        raise TypeError(
            f"This derivative has {width} inputs, and the most is {MAX_INPUTS}. Each adds to the "
            "cost, so forward mode is the wrong tool for so many. Use a library with reverse mode, "
            "or `ht.jvp` for one direction"
        )
    level, directions = Level(machine, width), iter(range(width))
    seeded = [
        Dual(level, x, {next(directions): unit for unit in own})
        for x, own in zip(numbers, units, strict=True)
    ]
    return level, with_numbers(machine, inputs, seeded)


@static
def along(machine: Machine, primals: Any, tangents: Any) -> tuple[Level, Any]:
    """A new level with one direction, and the primals as duals. A tangent of 0 is absent."""
    if not isinstance(primals, tuple | list) or not isinstance(tangents, tuple | list):
        raise TypeError("`ht.jvp` takes two tuples, as in `ht.jvp(f, (x,), (dx,))`")
    level, seeded = Level(machine, 1), []
    steps = numbers_in(machine, tangents, like=primals)
    for x, dx in zip(numbers_in(machine, primals), steps, strict=True):
        dx = duals.cast(machine, _input_kind(machine, x), dx)
        seeded.append(duals.dual(level, x, {0: Maybe(_moves(machine, dx), dx)}))
    return level, with_numbers(machine, primals, seeded)


def _moves(machine: Machine, tangent: Number) -> Bool:
    """Whether a tangent is other than 0, or is itself being differentiated."""
    if type(tangent) is not Dual:
        return machine.call(bool, tangent)
    varies = duals.presence(machine, tangent.tangents.values())
    return machine.binary("|", varies, _moves(machine, tangent.value))


def _input_kind(machine: Machine, x: Number) -> Kind:
    kind = machine.kind(duals.plain(x))
    if rank(kind) < REAL:
        raise TypeError(
            f"A derivative is taken with respect to a {describe(kind)}, which has none. Make it a "
            "float, or pass it as another argument"
        )
    return kind


def _units(kind: Kind) -> tuple[Number, ...]:
    return (kind(1), kind(1j)) if rank(kind) == COMPLEX else (kind(1),)


@static
def require_real(level: Level, result: Any) -> None:
    kind = level.machine.kind(duals.plain(result))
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
    primals = [duals.primal(x, level) for x in numbers_in(level.machine, result)]
    return with_numbers(level.machine, result, primals)


@static
def tangents(level: Level, result: Any) -> Any:
    """The tangents of a result, at a level that has one direction."""
    found = [duals.tangent_of(x, level, 0) for x in numbers_in(level.machine, result)]
    return with_numbers(level.machine, result, found)


@static
def slopes(level: Level, output: Number, inputs: Any) -> Any:
    """The derivatives of one number, in the form and the types of the inputs."""
    machine, kind = level.machine, level.machine.kind(duals.plain(output))
    if rank(kind) < REAL:
        raise TypeError(f"The function returns a {describe(kind)}, which has no derivative")
    found = (duals.tangent_of(output, level, k) for k in range(level.width))
    numbers = [_slope(machine, kind, x, found) for x in numbers_in(machine, inputs)]
    return with_numbers(machine, inputs, numbers)


def _slope(machine: Machine, output: Kind, x: Number, found: Iterator[Number]) -> Number:
    kind = machine.kind(duals.plain(x))
    if rank(output) == COMPLEX:
        if rank(kind) == COMPLEX:
            raise TypeError(
                "A complex function of a complex number need not have a derivative. Use `ht.jvp` "
                "for one direction, or differentiate its .real and .imag"
            )
        return next(found)
    if rank(kind) == COMPLEX:
        return duals.cast(machine, kind, machine.call(_conjugated, next(found), next(found)))
    return duals.cast(machine, kind, next(found))


def _conjugated(real: Number, imag: Number) -> Complex:
    return complex(real, 0 - imag)
