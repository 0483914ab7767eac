"""Derivatives that the user states: `custom_jvp` and `stop_gradient`."""

from functools import partial
from typing import Any

from hetero.errors import InputError
from hetero.language.derivatives import duals
from hetero.language.derivatives.duals import Dual, Level, Maybe
from hetero.language.derivatives.nests import numbers_in, with_numbers
from hetero.language.kernel import built_in, static
from hetero.language.promotion import REAL, rank
from hetero.language.trees import leaves, shaped_like
from hetero.language.types import Bool, Function

built_in(globals())


@static
def stop_gradient(value: Any) -> Any:
    """A number, or a tuple of them, that all derivatives take as a constant."""
    return shaped_like(value, [duals.plain(leaf) for leaf in leaves(value)])


class CustomJvp(partial[Any]):
    """A function whose derivative is given by a rule."""

    def defjvp(self, rule: Function) -> Function:
        """Give the rule: `rule(primals, tangents)` returns the value and its tangent.

        The tangent must be linear in the tangents.
        """
        self.args[1][:] = [rule]
        return rule


def custom_jvp(function: Function) -> CustomJvp:
    """Mark a function as having a derivative of its own, which `defjvp` then gives."""
    if not callable(function):
        raise InputError(f"`ht.custom_jvp` takes a function, not {function!r}.")
    custom = CustomJvp(_call, function, [])
    custom.__doc__ = function.__doc__
    return custom


def _call(function: Function, rules: list[Function], *arguments: Any) -> Any:
    for level in _levels(arguments):
        if _varies(level, arguments):
            primals, tangents = _linearised(level, arguments)
            return _joined(level, _only(rules)(primals, tangents))
        arguments = _linearised(level, arguments)[0]
    return function(*arguments)


@static
def _only(rules: list[Function]) -> Function:
    if not rules:
        raise TypeError("This `ht.custom_jvp` function has no rule. Give one with its `defjvp`")
    return rules[0]


@static
def _levels(arguments: tuple[Any, ...]) -> tuple[Level, ...]:
    """Those of all the tangents among some arguments, from the highest down."""
    found, pending = set(), list(leaves(arguments))
    while pending:
        if type(x := pending.pop()) is Dual:
            found.add(x.level)
            pending.append(x.value)
            pending += [t.value if type(t) is Maybe else t for t in x.tangents.values()]
    return tuple(sorted(found, key=lambda level: -level.order))


@static
def _varies(level: Level, arguments: tuple[Any, ...]) -> Bool:
    own = [x for x in leaves(arguments) if duals.has_level(x, level)]
    return duals.presence(level.machine, [t for x in own for t in x.tangents.values()])


@static
def _linearised(level: Level, arguments: tuple[Any, ...]) -> tuple[Any, Any]:
    """The primals, and zeros with their tangents.

    As a rule is linear, its result for those has all of the function's tangents, from one call.
    """
    primals, zeros = [], []
    for x in leaves(arguments):
        kind = level.machine.kind(duals.plain(x))
        zero = kind(0) if kind else None
        primals.append(duals.primal(x, level))
        zeros.append(Dual(level, zero, x.tangents) if duals.has_level(x, level) else zero)
    return shaped_like(arguments, primals), shaped_like(arguments, zeros)


@static
def _joined(level: Level, pair: Any) -> Any:
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise TypeError("The rule of `ht.custom_jvp` must return the value and its tangent")
    machine, (value, tangent), joined = level.machine, pair, []
    tangents = numbers_in(machine, tangent, like=value)
    for x, dx in zip(numbers_in(machine, value), tangents, strict=True):
        highest = duals.innermost([x, dx]) or level
        if duals.has_level(x, level) or highest.order > level.order:
            raise TypeError(
                "This `ht.custom_jvp` function uses a value that is being differentiated, and is "
                "not among its arguments. Pass it as one"
            )
        varies = duals.has_level(dx, level) and rank(machine.kind(duals.plain(x))) >= REAL
        joined.append(duals.chain(level, x, [(dx, duals.ONE)]) if varies else x)
    return with_numbers(machine, value, joined)
