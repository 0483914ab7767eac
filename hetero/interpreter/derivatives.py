"""Derivatives, under JAX's names. Kernels call these, and so can plain Python."""

from collections.abc import Sequence
from functools import partial
from typing import Any, TypeAlias

from hetero.interpreter.outside import anywhere
from hetero.language.derivatives import transforms
from hetero.language.kernel import built_in, static
from hetero.language.types import Function

built_in(globals())

Argnums: TypeAlias = int | Sequence[int]

_jvp = anywhere(transforms.jvp, settings=2)
_derivative = anywhere(transforms.derivative, settings=4)


class _Derivative(partial[Any]):
    """Equal to any that was asked for in the same way, so asking again compiles nothing."""

    def __eq__(self, other: object) -> bool:
        return type(other) is _Derivative and (self.func, self.args) == (other.func, other.args)

    def __hash__(self) -> int:
        return hash((self.func, self.args))


def jvp(function: Function, primals: Any, tangents: Any, has_aux: bool = False) -> Any:
    """`function(*primals)`, and its derivative in the direction of `tangents`."""
    return _jvp(function, has_aux, primals, tangents)


@static
def grad(function: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """The gradient of a real function. It has the form of the argument that `argnums` names.

    With `has_aux`, the function returns a pair, whose second item follows the gradient.
    """
    return _Derivative(_derivative, function, "grad", _frozen(argnums), has_aux)


@static
def value_and_grad(function: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """A function that gives both a real function's value and its gradient."""
    return _Derivative(_derivative, function, "value_and_grad", _frozen(argnums), has_aux)


@static
def jacobian(function: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """A function that gives the result's form, with a gradient in place of each number."""
    return _Derivative(_derivative, function, "jacobian", _frozen(argnums), has_aux)


@static
def hessian(function: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """The Jacobian of the Jacobian."""
    return jacobian(jacobian(function, argnums, has_aux), argnums, has_aux)


def _frozen(argnums: Argnums) -> Argnums:
    return tuple(argnums) if isinstance(argnums, list) else argnums
