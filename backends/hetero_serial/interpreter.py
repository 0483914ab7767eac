"""Rebuilds a launch's arguments as Python objects, and runs its groups."""

import traceback
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from hetero.backend import Bytes, Program
from hetero.compiler import faults, signature
from hetero.compiler.ir import Span
from hetero.compiler.notes import Notes
from hetero.compiler.signature import ArrayType, Parameter
from hetero.language.kernel import INTERNAL
from hetero.language.promotion import COMPLEX, rank
from hetero_serial.context import Context
from hetero_serial.memory import CheckedArray, Running, SerialGroup

_SITES: dict[type[Exception], faults.Site] = {
    IndexError: faults.TUPLE_SITE,
    UnboundLocalError: faults.UNSET_SITE,
    NameError: faults.UNSET_SITE,
}


class Interpreter:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._harness = Context(program.traced.notes, Context(Notes())).runnable(
            program.call.function
        )

    def run(self, groups: int, memories: Sequence[Bytes], scalars: bytes) -> None:
        call, running = self._program.call, Running()
        numbers, arrays = iter(self._program.layout.unpack(scalars)), enumerate(memories)
        arguments = [
            signature.build(parameter, lambda leaf: _argument(leaf, numbers, arrays))
            for parameter in call.parameters
        ]
        try:
            with np.errstate(all="ignore"):
                for number in range(groups):
                    self._harness(SerialGroup(running, number, None, call.group_size), *arguments)
        except (faults.Fault, AssertionError, IndexError, NameError) as error:
            raise _located(error, running.key) from error


def _argument(
    parameter: Parameter, numbers: Iterator[Any], arrays: Iterator[tuple[int, Bytes]]
) -> Any:
    values = [next(numbers) for _ in signature.slots(parameter)]
    if not isinstance(parameter, ArrayType):
        return parameter(complex(*values) if rank(parameter) == COMPLEX else values[0])
    (slot, memory), size = next(arrays), np.dtype(parameter.kind).itemsize
    offset, shape, strides = values[0], values[1 : 1 + parameter.ndim], values[1 + parameter.ndim :]
    if 0 in shape:
        return CheckedArray(np.empty(shape, parameter.kind), slot)
    cells = np.ndarray(shape, parameter.kind, memory, offset * size, [n * size for n in strides])
    return CheckedArray(cells, slot)


def _located(error: Exception, key: int) -> faults.Fault:
    """The fault for an exception, at the innermost of the user's own lines."""
    if isinstance(error, faults.Fault):
        fault = error
    elif isinstance(error, AssertionError):
        fault = faults.Fault(faults.assertion_site(str(error)))
    else:
        fault = faults.Fault(_SITES[type(error)])
    span, frames = None, traceback.walk_tb(error.__traceback__)
    for (frame, _), place in zip(frames, traceback.extract_tb(error.__traceback__), strict=True):
        if not _is_ours(frame.f_globals.get("__name__", "")):
            end = place.end_colno if place.end_lineno == place.lineno else None
            span = Span(place.filename, place.lineno or 0, place.colno or 0, end or 1000)
    return faults.Fault(fault.site._replace(span=span), key, fault.value, fault.limit)


def _is_ours(module: str) -> bool:
    return module.startswith(("hetero_serial", "numpy", *INTERNAL))
