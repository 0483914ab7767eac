"""Kernels in a device's own language: OpenCL C or CUDA."""

from __future__ import annotations

import math
import weakref
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from hetero.backend import FINISHED, Marker
from hetero.errors import InputError
from hetero.language.groups import Groups, axes
from hetero.language.trees import SEQUENCES
from hetero.pool.tasks.declared import MODES, Declared
from hetero.pool.tasks.events import DeclaredEvent
from hetero.runtime.launching.spaces import ranges
from hetero.runtime.memory.buffer import Buffer, checked_dtype, copy_cells
from hetero.runtime.memory.host_arrays import HostArrays
from hetero.runtime.memory.sections import IN

if TYPE_CHECKING:
    from hetero.runtime.commands.stream import Event
    from hetero.runtime.device import Device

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
            self._compiled[device] = device.stream.compile_native(self._source, self.name)
        return self._compiled[device]

    def launch_on(self, device: Device, space: Any, arguments: tuple[Any, ...]) -> Event:
        is_nested = any(isinstance(argument, SEQUENCES) for argument in arguments)
        if is_nested or len(arguments) != len(self.parameters):
            raise InputError(f"`{self.name}` takes one each of: {', '.join(self.parameters)}.")
        if any(isinstance(array, np.ndarray) for array, _ in self.arrays(arguments)):
            return self._launch_on_host_arrays(device, space, arguments)
        values = [self._value(position, argument) for position, argument in enumerate(arguments)]
        event: Event = _NativeLaunch(self, device, space, values)
        device.stream.submit(event)
        for position, mode in self.modes.items():
            if mode != IN and values[position] is not arguments[position]:
                copy_cells(arguments[position], values[position])
        return event

    def _launch_on_host_arrays(self, device: Device, space: Any, given: tuple[Any, ...]) -> Event:
        lent = HostArrays(device, given)
        event = self.launch_on(device, space, lent.arguments)
        device.wait()
        lent.bring_back(lent.arguments[k] for k, mode in self.modes.items() if mode != IN)
        return event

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


def _dtype(parameter: str, kind: Any) -> np.dtype[Any]:
    try:
        return checked_dtype(kind)
    except InputError:
        raise InputError(
            f"`{parameter}={kind!r}` is not 'in', 'out', 'inout' or a number's dtype."
        ) from None


class _NativeLaunch(DeclaredEvent):
    __slots__ = ("_count", "_executable", "_name", "_size", "_values")

    def __init__(self, work: Native, device: Device, space: Any, values: list[Any]) -> None:
        self._executable, self._name = work.compiled(device), work.name
        self._count, self._size = _geometry(space)
        super().__init__(device, work.name, work.arrays(values))
        self._values = [x.allocation.memory if isinstance(x, Buffer) else x for x in values]

    def _issue(self) -> Marker:
        if 0 in self._count:
            return FINISHED
        launch = self._executable, self._count, self._size, self._values
        return self._stream.launch_native(self._name, *launch)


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
