"""Kernels in a device's own language: OpenCL C or CUDA."""

from __future__ import annotations

import math
import weakref
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from hetero.backend import FINISHED, Marker, NativeSource
from hetero.errors import InputError, KernelError
from hetero.language.groups import Groups, axes
from hetero.language.trees import SEQUENCES
from hetero.pool.tasks.declared import MODES, Declared, DeclaredWork, require_own
from hetero.runtime.commands.command import Event
from hetero.runtime.commands.observers import measure
from hetero.runtime.device import Device
from hetero.runtime.launching.spaces import ranges
from hetero.runtime.memory.buffer import Buffer, checked_dtype, copy_cells
from hetero.runtime.memory.loans import Loan
from hetero.runtime.memory.sections import IN

_WIDEST_GROUP = 256


class Native(Declared):
    def __init__(self, source: str, name: str, parameters: Mapping[str, Any]) -> None:
        if not isinstance(source, str):
            raise InputError("Native source is text. For a file, pass `Path(…).read_text()`.")
        self._source, self.name, self.parameters = source, name, list(parameters)
        kinds = dict(enumerate(parameters.values()))
        self.modes = {k: MODES[x] for k, x in kinds.items() if isinstance(x, str) and x in MODES}
        self._types = {
            k: _dtype(self.parameters[k], x) for k, x in kinds.items() if k not in self.modes
        }
        self._compiled: weakref.WeakKeyDictionary[Device, Any] = weakref.WeakKeyDictionary()

    def compiled(self, device: Device) -> Any:
        if device not in self._compiled:
            with device.planner.compiling(self.name), device.stream.lock:
                self._compiled[device] = _queue(device).compile_native(self._source, self.name)
        return self._compiled[device]

    def launch_on(self, device: Device, space: Any, arguments: tuple[Any, ...]) -> Event:
        is_nested = any(isinstance(argument, SEQUENCES) for argument in arguments)
        if is_nested or len(arguments) != len(self.parameters):
            raise InputError(f"`{self.name}` takes one each of: {', '.join(self.parameters)}.")
        given, _, is_borrowing = self.arrays(arguments)
        require_own(device, given)
        loan = Loan(device, device.heap, arguments)
        values = [self._value(position, x) for position, x in enumerate(loan.arguments)]
        event = self._submit(device, space, values)
        written = [position for position, mode in self.modes.items() if mode != IN]
        for position in written:
            if values[position] is not loan.arguments[position]:
                copy_cells(loan.arguments[position], values[position])
        if is_borrowing or device.heap.has_imported(given):
            device.wait()
            loan.bring_back(loan.arguments[position] for position in written)
        return event

    def _submit(self, device: Device, space: Any, values: list[Any]) -> Event:
        (count, size), queue = _geometry(space), device.stream.queue
        bare = [x.allocation.memory if isinstance(x, Buffer) else x for x in values]
        launch = partial(_queue(device).launch_native, self.compiled(device), count, size, bare)

        def run() -> Marker:
            if 0 in count:
                return FINISHED
            return measure(queue, launch, device.stream.spec, "kernel", self.name)

        buffers, modes, _ = self.arrays(values)
        return device.stream.submit(DeclaredWork(self.name, modes, run), buffers)

    def _value(self, position: int, argument: Any) -> Any:
        """Native code gets a pointer to packed cells, so other views pass through a copy."""
        if isinstance(argument, Buffer):
            return argument if argument.is_packed() and not argument.extents[0] else argument.copy()
        dtype = self._types[position]
        try:
            if dtype.kind in "iu" and argument != int(argument):
                raise ValueError("it is not whole")
            return dtype.type(int(argument) if dtype.kind in "iu" else +argument)
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(
                f"`{self.name}` needs a {dtype} for `{self.parameters[position]}`, and "
                f"{argument!r} makes none: {error}."
            ) from None


def native(source: str, name: str, /, **parameters: Any) -> Native:
    """The kernel `name` of some OpenCL C or CUDA source.

    List all its parameters, in order: "in", "out" or "inout" for a pointer, and a dtype for a
    number. Nothing checks what it does with them.
    """
    return Native(source, name, parameters)


def _queue(device: Device) -> NativeSource:
    if not isinstance(queue := device.stream.queue, NativeSource):
        raise KernelError("This backend takes no native source. Use a Python kernel.")
    return queue


def _dtype(parameter: str, kind: Any) -> np.dtype[Any]:
    try:
        return checked_dtype(kind)
    except InputError:
        raise InputError(
            f"`{parameter}={kind!r}` is not 'in', 'out', 'inout' or a number's dtype."
        ) from None


def _geometry(space: Any) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The groups and their size, last axis first. They cover the space exactly."""
    if isinstance(space, Groups):
        count, size = axes(space.count)[::-1], axes(space.size)[::-1]
        rank = max(len(count), len(size))
        return (*count, 1, 1)[:rank], (*size, 1, 1)[:rank]
    found = ranges(space)
    if any(axis != range(len(axis)) for axis in found):
        raise InputError(
            "Native code counts from 0 in steps of 1. Give a count, a shape or groups."
        )
    fastest, *others = map(len, reversed(found))
    width = math.gcd(fastest, _WIDEST_GROUP)
    return (fastest // width, *others), (width, *[1] * len(others))
