"""Runs kernel code on the values of a plain Python program, with a kernel's checks and bits."""

from functools import lru_cache, partial
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from hetero.compiler.faults import Fault
from hetero.compiler.frontend import Call, trace
from hetero.compiler.identity.account import Guard, all_hold
from hetero.compiler.notes import Notes
from hetero.compiler.premises import Oracle, Premises, Question, capacity, hold, short_length
from hetero.compiler.signature import ArrayType, Constant, Parameter, TupleType, slots
from hetero.errors import InputError
from hetero.interpreter.context import Context
from hetero.interpreter.memory import CheckedArray
from hetero.interpreter.rewrite import Rewriter
from hetero.interpreter.snapshot import Snapshot
from hetero.language.arrays.views import View
from hetero.language.kernel import built_in, is_internal
from hetero.language.promotion import KINDS
from hetero.language.standins import STANDINS
from hetero.language.trees import branches, is_tree, leaves, shaped_like
from hetero.language.types import Function

built_in(globals())


def anywhere(function: Function, settings: int) -> Function:
    """Kernel code, as a function that both kernels and plain Python can call.

    Its first few arguments are `settings`: constants, even if they are numbers. The first of all is
    the user's function, which gets any keywords.
    """

    def outside(first: Function, /, *arguments: Any, **named: Any) -> Any:
        first = partial(first, **named) if named else first
        constants = function, first, *arguments[: settings - 1]
        return _run(constants, arguments[settings - 1 :])

    outside.__name__ = function.__name__
    STANDINS.add(outside, function)
    return outside


def _run(constants: tuple[Any, ...], values: tuple[Any, ...]) -> Any:
    parameters, oracle = (*map(Constant, constants), _parameter(values)), _oracle(values)
    known = _variants(parameters, repr(constants))
    known[:] = [variant for variant in known if all_hold(variant.guards)]
    if not (variant := next((x for x in known if hold(x.premises, oracle)), None)):
        known.append(variant := _checked(parameters, oracle))
    try:
        with np.errstate(all="ignore"):
            result = variant.run(
                None, *constants, shaped_like(values, map(_inward, leaves(values)))
            )
    except Fault as fault:
        problem = fault.site.problem.format(**vars(fault), array="an array")
        raise fault.site.error(f"In a derivative, {problem}.") from fault
    return shaped_like(result, map(_outward, leaves(result)))


class _Variant(NamedTuple):
    run: Function
    guards: list[Guard]
    premises: Premises


@lru_cache(maxsize=64)
def _variants(parameters: tuple[Parameter, ...], text: str) -> list[_Variant]:
    """The calls that have been checked. The text tells 1 from True, which are equal."""
    return []


def _checked(parameters: tuple[Parameter, ...], oracle: Oracle) -> _Variant:
    functions = [_bare(x.value) for x in parameters if isinstance(x, Constant)]
    users = [x for x in functions if isinstance(x, FunctionType) and not is_internal(x)]
    traced = trace(Call(_apply, parameters, 1, (users or functions)[0]), oracle, checked=True)
    rewriter = Rewriter(Snapshot(traced.account))
    context = Context(traced.notes, rewriter, Context(Notes(), rewriter))
    return _Variant(context.runnable(_apply), traced.account.guards, traced.premises)


def _oracle(values: tuple[Any, ...]) -> Oracle:
    scalars: list[Any] = []
    arrays = []
    for value in map(_as_number, leaves(values)):
        if isinstance(value, np.ndarray):
            arrays.append(value)
            scalars += 0, *value.shape, *[step // value.itemsize for step in value.strides]
        elif type(value) in KINDS:
            scalars += [value] * len(slots(KINDS[type(value)]))

    def answer(question: Question) -> int:
        about, first, second = question
        if about in ("length", "capacity"):
            return (short_length if about == "length" else capacity)(int(scalars[first]))
        if about == "value":
            return int(scalars[first])
        if about == "contiguous":
            return arrays[first].flags.c_contiguous
        return np.may_share_memory(arrays[first], arrays[second])

    return answer


def _bare(function: Any) -> Any:
    """The function to name in a refusal."""
    if isinstance(function, partial):
        return _bare(function.args[0] if is_internal(function.func) else function.func)
    return getattr(function, "__wrapped__", function)


def _apply(group: Any, function: Function, *arguments: Any) -> Any:
    return function(*arguments[:-1], *arguments[-1])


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


def _as_number(value: Any) -> Any:
    return value[()] if isinstance(value, np.ndarray) and not value.ndim else value


def _inward(value: Any) -> Any:
    value = _as_number(value)
    return CheckedArray(value) if isinstance(value, np.ndarray) else value


def _outward(value: Any) -> Any:
    if not isinstance(value, View):
        return value
    return np.array([*map(value.at, np.ndindex(value.shape))], value.kind).reshape(value.shape)
