"""Runs kernel code on the values of a plain Python program, with a kernel's checks and bits."""

from functools import lru_cache, partial
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from hetero.compiler.faults import Fault
from hetero.compiler.frontend import Call, trace
from hetero.compiler.identity.account import Guard, all_hold
from hetero.compiler.notes import Notes
from hetero.compiler.signature import ArrayType, Constant, Parameter, TupleType
from hetero.errors import InputError
from hetero.interpreter.context import Context
from hetero.interpreter.memory import CheckedArray
from hetero.interpreter.rewrite import Rewriter
from hetero.language.kernel import built_in, is_internal
from hetero.language.promotion import KINDS
from hetero.language.standins import STANDINS
from hetero.language.trees import branches, is_tree, leaves, shaped_like
from hetero.language.types import Function

built_in(globals())


def anywhere(function: Function, settings: int) -> Function:
    """Kernel code, as a function that both kernels and plain Python can call.

    Its first few arguments are `settings`: constants, even if they are numbers.
    """

    def outside(*arguments: Any) -> Any:
        constants, values = (function, *arguments[:settings]), arguments[settings:]
        parameters = (*map(Constant, constants), *map(_parameter, values))
        slot = _slot(parameters, repr(constants))
        if not (slot and all_hold(slot[0].guards)):
            slot[:] = [_checked(parameters)]
        values = shaped_like(values, map(_inward, leaves(values)))
        try:
            with np.errstate(all="ignore"):
                return slot[0].run(None, *constants, *values)
        except Fault as fault:
            problem = fault.site.problem.format(**vars(fault), array="an array")
            raise fault.site.error(f"In a derivative, {problem}.") from fault

    outside.__name__ = function.__name__
    STANDINS.add(outside, function)
    return outside


class _Checked(NamedTuple):
    run: Function
    guards: list[Guard]


@lru_cache(maxsize=64)
def _slot(parameters: tuple[Parameter, ...], text: str) -> list[_Checked]:
    """Room for a checked call. The text tells 1 from True, which are equal."""
    return []


def _checked(parameters: tuple[Parameter, ...]) -> _Checked:
    functions = [_bare(x.value) for x in parameters if isinstance(x, Constant)]
    users = [x for x in functions if isinstance(x, FunctionType) and not is_internal(x)]
    traced = trace(Call(_apply, parameters, 1, (users or functions)[0]), checked=True)
    rewriter = Rewriter()
    context = Context(traced.notes, rewriter, Context(Notes(), rewriter))
    return _Checked(context.runnable(_apply), traced.account.guards)


def _bare(function: Any) -> Any:
    """The function to name in a refusal."""
    if isinstance(function, partial):
        return _bare(function.args[0] if is_internal(function.func) else function.func)
    return getattr(function, "__wrapped__", function)


def _apply(group: Any, function: Function, *arguments: Any) -> Any:
    return function(*arguments)


def _parameter(value: Any) -> Parameter:
    if is_tree(type(value)):
        return TupleType(type(value), tuple(map(_parameter, branches(value))))
    if isinstance(value, np.ndarray) and value.dtype.type in KINDS:
        kind = KINDS[value.dtype.type]
        return ArrayType(kind, value.ndim, contiguous=False) if value.ndim else kind
    if type(value) in KINDS:
        return KINDS[type(value)]
    if type(value).__hash__ is None:
        raise InputError(
            f"A derivative can't take a {type(value).__name__}. Pass numbers, NumPy arrays, "
            "functions, or tuples and NamedTuples of those."
        )
    return Constant(value)


def _inward(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return CheckedArray(value) if value.ndim else value[()]
    return value
