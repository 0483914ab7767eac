"""Takes a launch's arguments apart, as `hetero.compiler.signature` describes."""

from collections.abc import Hashable, Iterable, Sequence
from enum import Enum
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from hetero.compiler.signature import Constant, Parameter, TupleType, scalar_count
from hetero.errors import InputError
from hetero.language.promotion import COMPLEX, KINDS, REAL, LargeInt, rank
from hetero.language.structures import Structured
from hetero.language.trees import SEQUENCES, branches, is_frozen
from hetero.runtime.memory.buffer import Buffer
from hetero.runtime.memory.exchange import is_foreign

MAX_SCALARS = 448
_FOR_THE_HARNESS = 48
"""With the memories, the two fit in the 4 kB that GPUs take as a kernel's parameters."""

_MANY_ARRAYS = 4
_CONSTANTS = (str, type(None), np.dtype, ModuleType, Enum)
_USUAL_CONSTANTS = frozenset({str, type(None), FunctionType})
_INTEGERS = frozenset(x for x, kind in KINDS.items() if x is kind and issubclass(x, np.integer))


class ForeignArrayError(Exception):
    """An argument is another library's array, which must be lent to the device first."""


def flatten(
    arguments: Iterable[Any], scalars: list[Any], buffers: list[Buffer]
) -> tuple[Parameter, ...]:
    """Append the arguments' scalars and buffers to the two lists, and return their types."""
    parameters: list[Parameter] = []
    for argument in arguments:
        cls = type(argument)
        if cls is Buffer:
            parameters.append(argument.array_type)
            scalars += argument.extents
            buffers.append(argument)
        elif cls is float or (cls is int and -(2**63) <= argument < 2**63):
            parameters.append(cls)
            scalars.append(argument)
        elif cls is np.ndarray:
            raise ForeignArrayError
        else:
            parameters.append(_flatten_other(argument, scalars, buffers))
    return tuple(parameters)


def _flatten_other(argument: Any, scalars: list[Any], buffers: list[Buffer]) -> Parameter:
    if (cls := type(argument)) in _INTEGERS:
        scalars.append(int(argument))
        return cls
    if cls in _USUAL_CONSTANTS:
        return Constant(argument)
    if isinstance(argument, SEQUENCES):
        if len(argument) > MAX_SCALARS:
            raise too_many_scalars(len(argument))
        return TupleType(type(argument), flatten(argument, scalars, buffers))
    if is_frozen(type(argument)):
        cls = Structured if isinstance(argument, Structured) else cls
        return TupleType(cls, flatten(branches(argument), scalars, buffers))
    if type(argument) is int:
        if not 0 <= argument < 2**64:
            raise InputError(
                f"The argument {argument} does not fit in 64 bits. Pass it as a float."
            )
        argument = LargeInt(argument)
    if kind := KINDS.get(type(argument)):
        if rank(kind) == COMPLEX:
            scalars += argument.real, argument.imag
        else:
            scalars.append(argument if rank(kind) == REAL else int(argument))
        return kind
    if is_foreign(argument) or (isinstance(argument, np.void) and argument.dtype.names):
        raise ForeignArrayError
    if isinstance(argument, _CONSTANTS) or (callable(argument) and isinstance(argument, Hashable)):
        return Constant(argument)
    raise InputError(
        f"A kernel can't take a {type(argument).__name__}. Pass numbers of up to 64 bits (no "
        "float16), buffers, NumPy arrays, functions, members of enums, or tuples, NamedTuples and "
        "frozen dataclasses of those. Only `partial` takes histograms and records."
    )


def shared_layouts(buffers: Sequence[Buffer]) -> tuple[int, ...]:
    """The `Call.layouts` of some arguments, so that a stencil finds and checks a cell only once.

    Each pattern is compiled anew, so arrays that are few or flat, which gain little, have none.
    """
    if len(buffers) < _MANY_ARRAYS:
        return ()
    first: dict[tuple[int, ...], int] = {}
    return tuple(
        [
            k - first.setdefault(x.extents, k) if len(x.shape) > 1 else 0
            for k, x in enumerate(buffers)
        ]
    )


def require_few_scalars(parameters: tuple[Parameter, ...]) -> None:
    """For a harness's parameters, of which the kernel's own come last."""
    *others, own = map(scalar_count, parameters)
    if own > MAX_SCALARS:
        raise too_many_scalars(own)
    if own + sum(others) > MAX_SCALARS + _FOR_THE_HARNESS:
        raise InputError(
            f"The arguments, the space and the fields of the result hold {own + sum(others)} "
            f"numbers, and the limit is {MAX_SCALARS + _FOR_THE_HARNESS}. Pass long lists as "
            "arrays, or reduce the fields in several calls."
        )


def too_many_scalars(count: int) -> InputError:
    return InputError(
        f"The arguments hold {count} numbers, counting the arrays' shapes and strides, and the "
        f"limit is {MAX_SCALARS}. Pass long lists as arrays."
    )
