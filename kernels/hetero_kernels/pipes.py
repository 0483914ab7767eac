"""A stream of records from one kernel to the next, whose length stays on the device."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any

import numpy as np

import hetero as ht
from hetero.language.trees import leaves, shaped_like
from hetero.language.types import Array, Function, Index, Integer
from hetero.runtime.collecting.records import Emitter, Log, Records
from hetero.runtime.launching import spaces
from hetero.runtime.launching.harness import Axis
from hetero_kernels.operands import Where
from hetero_kernels.sorting import radix_sort

_REMEMBERED_KERNELS = 256


class Pipe:
    """Room on a device for `capacity` records, which are kept in the order of their indices.

    `dtype` has the form of a record: a type, or any nest of tuples and NamedTuples of types.
    """

    def __init__(self, device: Where, dtype: Any, capacity: int) -> None:
        self._device, self._records = device, Records(dtype, capacity)
        self._log, self._length = self._records.new_log(device), device.zeros(1, np.int64)
        self._columns = tuple(device.zeros(x.shape, x.dtype) for x in self._log.columns)

    @property
    def columns(self) -> Any:
        """For kernels to read: a buffer of length `capacity` for each field of a record."""
        return shaped_like(self._records.dtype, self._columns)

    def fill(self, kernel: Function, space: Any, *arguments: Any) -> ht.Event:
        """Replace the records by those that `kernel(index, out, *arguments)` gives to `out.emit`.

        The space may be a pipe. Too many records are an error, which the next wait raises.
        """
        device, log, room = self._device, self._log, self._records.capacity
        limit = space._length if isinstance(space, Pipe) else None
        ranges = spaces.ranges(space._records.capacity if isinstance(space, Pipe) else space)
        axes = tuple(map(spaces.axis_of, ranges))
        device.launch(_clear, 1, log.length)
        device.launch(_wrapper(ht.Kernel(kernel).function), ranges, limit, log, axes, *arguments)
        device.launch(_check_pipe, 1, log, self._length)
        bits = math.prod(map(len, ranges)).bit_length()
        order = radix_sort(device, log.keys, self._length, bits, with_order=True).order
        return device.launch(_arrange, room, log, self._length, order, self._columns)

    def launch(self, kernel: Function, *arguments: Any) -> ht.Event:
        """Run `kernel(position, *arguments)` for each record, without asking how many there are."""
        wrapper, room = _wrapper(ht.Kernel(kernel).function), self._records.capacity
        return self._device.launch(wrapper, room, self._length, None, None, *arguments)

    def __len__(self) -> int:
        """The number of records. This waits for them."""
        length = int(self._length.numpy()[0])
        self._records.require_room(int(self._log.length.numpy()[0]))
        return length

    def numpy(self) -> Any:
        """The records, as `columns` cut to their number and copied to the host."""
        length = len(self)
        return shaped_like(self._records.dtype, [x[:length].numpy() for x in self._columns])


@lru_cache(_REMEMBERED_KERNELS)
def _wrapper(kernel: Function) -> Function:
    """A kernel that skips the indices from `limit[0]` on, and hands out emitters for `log`."""

    def run(index: Index, limit: Array | None, log: Log | None, axes: Any, *arguments: Any) -> None:
        if limit is None or index < limit[0]:
            out = () if log is None else (Emitter(log, _position(index, axes)),)
            kernel(index, *out, *arguments)

    run.__name__ = kernel.__name__  # for errors and profiles
    return run


def _position(index: Index, axes: tuple[Axis, ...]) -> Integer:
    """How many indices of a space come before this one."""
    position = 0
    for coordinate, axis in zip(leaves(index), axes, strict=True):
        offset = coordinate - axis.start
        position = position * axis.length + (offset if axis.step is None else offset // axis.step)
    return position


def _clear(_: Integer, length: Array) -> None:
    length[0] = 0


def _check_pipe(_: Integer, log: Log, length: Array) -> None:
    assert log.length[0] <= len(log.keys), "the pipe overflowed: raise its `capacity`"
    length[0] = np.minimum(log.length[0], len(log.keys))


def _arrange(k: Integer, log: Log, length: Array, order: Array, columns: Any) -> None:
    if k < length[0]:
        for column, arrived in zip(columns, log.columns, strict=True):
            column[k] = arrived[order[k]]
    else:
        for column in columns:
            column[k] = 0
