"""Rebuilds a launch's arguments as Python objects, and runs its groups."""

import itertools
import traceback
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hetero.backend import Bytes, Program
from hetero.compiler import faults, signature
from hetero.compiler.ir import Span
from hetero.compiler.notes import Notes
from hetero.compiler.races.claims import REHEARSING
from hetero.compiler.signature import ArrayType, Parameter, array_names
from hetero.interpreter.context import Context
from hetero.interpreter.integers import SCALARS
from hetero.interpreter.memory import CheckedArray, SerialGroup, SharedArray
from hetero.interpreter.numbers import kernel_floats
from hetero.interpreter.races import WATCHER, Watcher
from hetero.interpreter.rewrite import Rewriter, runs_rewritten
from hetero.interpreter.snapshot import Snapshot
from hetero.language.kernel import is_built_in
from hetero.language.promotion import COMPLEX, rank


class Interpreter:
    def __init__(self, program: Program) -> None:
        self._program, self._scalars = program, len(program.traced.function.scalars)
        rewriter = Rewriter(Snapshot(program.account))
        context = Context(program.traced.notes, rewriter, Context(Notes(), rewriter))
        self._harness = context.runnable(program.call.function)

    @kernel_floats()
    def run(self, groups: int, memories: Sequence[Bytes], scalars: bytes) -> None:
        call, facts = self._program.call, self._program.facts
        SCALARS.set(unpacked := self._program.layout.unpack(scalars))
        numbers, slots = iter(unpacked), itertools.count()
        # A checked launch passes its shadow memory, and the scalars for that, after all the rest.
        own = facts.arguments - len([*array_names(call.parameters[-1], "")])
        shadow = memories[facts.arguments].view(np.uint64) if facts.ledger else np.zeros(0)
        WATCHER.set(watcher := Watcher(facts.ledger, shadow, iter(unpacked[self._scalars :])))
        if watcher.scale.stage == REHEARSING:  # the real run claims its cells anyway
            return

        def argument(parameter: Parameter) -> Any:
            values = [next(numbers) for _ in signature.slots(parameter)]
            if not isinstance(parameter, ArrayType):
                return parameter(complex(*values) if rank(parameter) == COMPLEX else values[0])
            slot = next(slots)
            cells = _cells(parameter, memories[slot], values)
            if claimant := watcher.argument(slot - own):
                return SharedArray(cells, slot, claimant, values[0])
            return CheckedArray(cells, slot)

        arguments = [signature.build(parameter, argument) for parameter in call.parameters]
        skipped = unpacked[len(facts.scalars)] if facts.scratch_bytes else 0
        try:
            for number in range(skipped, skipped + groups):
                self._harness(SerialGroup(watcher, number, None, call.group_size), *arguments)
        except (faults.Fault, AssertionError, IndexError, NameError, ValueError) as error:
            raise _located(error, watcher.key) from error


def _cells(parameter: ArrayType, memory: Bytes, extents: list[int]) -> NDArray[Any]:
    size, ndim = np.dtype(parameter.kind).itemsize, parameter.ndim
    offset, shape, strides = extents[0], extents[1 : 1 + ndim], extents[1 + ndim :]
    if 0 in shape:
        return np.empty(shape, parameter.kind)
    return np.ndarray(shape, parameter.kind, memory, offset * size, [n * size for n in strides])


def _as_fault(error: Exception) -> faults.Fault:
    match error:
        case faults.Fault():
            return error
        case AssertionError():
            return faults.Fault(faults.assertion_site(str(error)))
        case IndexError():
            return faults.Fault(faults.TUPLE_SITE)
        case NameError():
            return faults.Fault(faults.UNSET_SITE)
        case ValueError() if str(error).startswith("zip()"):
            return faults.Fault(faults.ZIP_SITE)
        case ValueError() if "values to unpack" in str(error):
            return faults.Fault(faults.UNPACK_SITE)
    raise error


def _located(error: Exception, key: int) -> faults.Fault:
    """The fault for an exception, at the innermost of the user's own lines."""
    fault = _as_fault(error)
    span, frames = None, traceback.walk_tb(error.__traceback__)
    for (frame, _), place in zip(frames, traceback.extract_tb(error.__traceback__), strict=True):
        if runs_rewritten(frame) and not is_built_in(frame.f_globals):
            end = place.end_colno if place.end_lineno == place.lineno else None
            span = Span(place.filename, place.lineno or 0, place.colno or 0, end or 1000)
    return faults.Fault(fault.site._replace(span=span), key, fault.value, fault.limit)
