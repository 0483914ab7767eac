"""Derivatives that the user states: `custom_jvp` and `stop_gradient`."""

import inspect
from functools import partial
from typing import Any

from hetero.errors import InputError
from hetero.language.arrays.engine import Folding
from hetero.language.arrays.operands import as_view, stretched
from hetero.language.derivatives import duals, nests
from hetero.language.derivatives.duals import Dual, Level, Machine
from hetero.language.kernel import built_in, static
from hetero.language.promotion import REAL, rank
from hetero.language.trees import leaves, shaped_like
from hetero.language.types import Bool, Function, Number

built_in(globals())


def stop_gradient(value: Any) -> Any:
    """A number, an array or a tuple of them, that all derivatives take as a constant."""
    return _stopped(duals.current_machine(), value)


@static
def _stopped(machine: Machine | None, value: Any) -> Any:
    return nests.each_number(machine, duals.plain, value) if machine else value


class CustomJvp(partial[Any]):
    """A function whose derivative is given by a rule."""

    def defjvp(self, rule: Function) -> Function:
        """Give the rule: `rule(primals, tangents)` returns the value and its tangent.

        The tangent must be linear in the tangents.
        """
        self.args[1][:] = [rule]
        return rule


def custom_jvp(function: Function) -> CustomJvp:
    """Mark a function as having a derivative of its own, which `@function.defjvp` then gives.

    That decorates `rule(primals, tangents)`, which returns the value and its tangent, and must be
    linear in the tangents.
    """
    if not callable(function):
        raise InputError(f"`ht.custom_jvp` takes a function, not {function!r}.")
    custom = CustomJvp(_call, function, [])
    custom.__doc__ = function.__doc__
    return custom


def _call(function: Function, rules: list[Function], /, *given: Any, **named: Any) -> Any:
    arguments = _by_position(function, *given, **named)
    for level in _levels(duals.current_machine(), arguments):
        primals, tangents = _linearised(level, arguments)
        if _varies(level, arguments):
            return _joined(level, _only(rules)(primals, tangents))
        arguments = primals
    return function(*arguments)


@static
def _by_position(function: Function, /, *given: Any, **named: Any) -> tuple[Any, ...]:
    if not (named or getattr(function, "__defaults__", None)):
        return given
    bound = inspect.signature(function).bind(*given, **named)
    bound.apply_defaults()
    if bound.kwargs:
        raise TypeError("A `ht.custom_jvp` function can't have keyword-only parameters")
    return bound.args


@static
def _only(rules: list[Function]) -> Function:
    if not rules:
        raise TypeError("This `ht.custom_jvp` function has no rule. Give one with its `defjvp`")
    return rules[0]


@static
def _levels(machine: Machine | None, arguments: Any) -> tuple[Level, ...]:
    """Those of all the tangents among some arguments, from the highest down."""
    if machine is None:
        return ()
    found = set()
    for leaf in leaves(arguments):
        for x in machine.samples(leaf) if machine.arrays.is_array(leaf) else [leaf]:
            found |= {level for level, _ in duals.tangents_in(x)}
    return tuple(sorted(found, key=lambda level: -level.order))


@static
def _varies(level: Level, arguments: tuple[Any, ...]) -> Bool:
    machine, e, found = level.machine, level.machine.arrays, False
    either = Folding(partial(machine.binary, "|"), False)

    def of_number(x: Number) -> Bool:
        return duals.has_level(x, level) and duals.presence(machine, x.tangents.values())

    def of_array(array: Any) -> Bool:
        view = as_view(e, array)
        return e.fold(view.shape, lambda index: of_number(view.at(index)), either)

    for leaf in leaves(arguments):
        if level in _levels(machine, leaf):
            found = either.combine(found, of_array(leaf) if e.is_array(leaf) else of_number(leaf))
    return found


@static
def _linearised(level: Level, arguments: tuple[Any, ...]) -> tuple[Any, Any]:
    """The primals, and zeros with their tangents.

    As a rule is linear, its result for those has all of the function's tangents, from one call.
    """
    machine, e = level.machine, level.machine.arrays

    def zero(x: Any) -> Any:
        if e.is_array(x):
            view = as_view(e, x)
            return stretched(e, as_view(e, view.kind(0)), view.shape)
        kind = machine.kind(duals.plain(x))
        return kind and (Dual(level, kind(0), x.tangents) if duals.has_level(x, level) else kind(0))

    def split(leaf: Any) -> tuple[Any, Any]:
        if level not in _levels(machine, leaf):
            return leaf, zero(leaf)
        primal = nests.each_number(machine, lambda x: duals.primal(x, level), leaf)
        return primal, nests.each_number(machine, zero, leaf)

    primals, zeros = zip(*map(split, leaves(arguments)), strict=True)
    return shaped_like(arguments, primals), shaped_like(arguments, zeros)


@static
def _joined(level: Level, pair: Any) -> Any:
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise TypeError("The rule of `ht.custom_jvp` must return the value and its tangent")

    def joined(x: Number, dx: Number) -> Number:
        highest = duals.innermost([x, dx]) or level
        if duals.has_level(x, level) or highest.order > level.order:
            raise TypeError(
                "This `ht.custom_jvp` function uses a value that is being differentiated, and is "
                "not among its arguments. Pass it as one"
            )
        varies = duals.has_level(dx, level) and rank(level.machine.kind(duals.plain(x))) >= REAL
        return duals.chain(level, x, [(dx, duals.ONE)]) if varies else x

    return nests.each_number(level.machine, joined, *pair)
