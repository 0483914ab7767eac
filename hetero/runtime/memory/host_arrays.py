"""Lends NumPy arrays to a device for one launch or reduction.

Where the device can use host memory they are not copied. Arrays that overlap on the host overlap on
the device too, so a kernel sees its own writes through either.
"""

from __future__ import annotations

import ctypes
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import NDArray

from hetero.errors import InputError
from hetero.language.promotion import KINDS
from hetero.language.trees import leaves, shaped_like
from hetero.runtime.commands.stream import Allocation
from hetero.runtime.memory import exchange
from hetero.runtime.memory.buffer import Buffer, checked_dtype, checked_shape

if TYPE_CHECKING:
    from hetero.runtime.device import Device

_FAMILIAR = (Buffer, np.ndarray, np.generic, int, float)
_PLAIN = frozenset({Buffer, type(None), *KINDS})


def are_plain(arguments: tuple[Any, ...]) -> bool:
    """A quick test that the arguments need no closer look."""
    for argument in arguments:
        if type(argument) not in _PLAIN and not (
            isinstance(argument, tuple) and are_plain(argument)
        ):
            return False
    return True


class HostArrays:
    """`arguments`, with a buffer in place of each NumPy array."""

    def __init__(self, device: Device, arguments: tuple[Any, ...]) -> None:
        self._device = device
        self._copies: dict[Buffer, NDArray[Any]] = {}
        self.arguments = arguments
        if are_plain(arguments):
            return
        items = [_familiar(device, argument) for argument in leaves(arguments)]
        self._arrays = {id(x): x for x in items if isinstance(x, np.ndarray)}
        buffers = {
            id(array): buffer
            for cluster in _overlapping(self._arrays.values())
            for array, buffer in zip(cluster, self._lend(cluster), strict=True)
        }
        self.arguments = shaped_like(arguments, [buffers.get(id(x), x) for x in items])

    def bring_back(self, written: Iterable[Buffer]) -> None:
        """Make the arrays show what a finished launch wrote to these buffers."""
        for buffer in written:
            if buffer in self._copies:
                self._copies[buffer][...] = buffer.numpy()

    def _lend(self, cluster: list[NDArray[Any]]) -> list[Buffer]:
        for array in cluster:
            checked_shape(array.shape), checked_dtype(array.dtype)
            if hasattr(array, "mask"):
                raise InputError("A kernel would ignore a masked array's mask. Pass `.filled(…)`.")
        stream, in_place = self._device.stream, self._device.info.capabilities.host_memory
        bounds = [byte_bounds(array) for array in cluster]
        low, high = min(start for start, _ in bounds), max(end for _, end in bounds)
        if not all(_is_addressable(x, low) for x in cluster) or (
            len(cluster) == 1 and not in_place
        ):
            return [self._copy(array, cluster) for array in cluster]

        span = np.frombuffer(
            memoryview((ctypes.c_uint8 * (high - low)).from_address(low)), np.uint8
        )
        allocation = stream.wrap(span, cluster) if in_place else self._device.array(span).allocation
        buffers = [_view(self._device, allocation, low, array) for array in cluster]
        if not in_place:
            self._copies.update(zip(buffers, cluster, strict=True))
        return buffers

    def _copy(self, array: NDArray[Any], cluster: list[NDArray[Any]]) -> Buffer:
        buffer = self._device.array(array)
        buffer.read_only = _why_read_only(array)
        if any(other is not array and np.shares_memory(array, other) for other in cluster):
            buffer.read_only = "it overlaps another argument, and one is byte-swapped or unaligned"
        self._copies[buffer] = array
        return buffer


def shared_buffer(device: Device, array: Any) -> Buffer:
    """A buffer that is another library's array, not a copy of it."""
    if isinstance(array, Buffer) and array.device is device:
        return array
    if not exchange.is_on_card(array):
        layout = exchange.from_host(array)
        if not device.info.capabilities.host_memory:
            raise exchange.ExchangeError(
                f"{device.spec} can't reach the host's memory. Copy the array with `Device.array`."
            )
        _require_addressable(layout)
        buffer: Buffer = HostArrays(device, (layout,)).arguments[0]
        return buffer
    allocation, layout = exchange.from_card(device.stream, array)
    _require_addressable(layout)
    return _view(device, allocation, byte_bounds(layout)[0], layout)


def _require_addressable(array: NDArray[Any]) -> None:
    checked_shape(array.shape), checked_dtype(array.dtype)
    if array.size and not _is_addressable(array, byte_bounds(array)[0]):
        raise exchange.ExchangeError("The array is byte-swapped or unaligned. Pass a copy.")


def _familiar(device: Device, argument: Any) -> Any:
    """An argument, with another library's array as a NumPy array or a buffer."""
    if not isinstance(argument, _FAMILIAR) and exchange.is_foreign(argument):
        if exchange.is_on_card(argument):
            return shared_buffer(device, argument)
        argument = exchange.from_host(argument)
    return argument[()] if isinstance(argument, np.ndarray) and not argument.ndim else argument


def _view(device: Device, allocation: Allocation, origin: int, array: NDArray[Any]) -> Buffer:
    """The buffer for an array, in an allocation that begins at the address `origin`."""
    size, dtype = array.itemsize, checked_dtype(array.dtype)
    strides = tuple(stride // size for stride in array.strides)
    offset = (array.ctypes.data - origin) // size
    return Buffer(device, allocation, dtype, array.shape, strides, offset, _why_read_only(array))


def _overlapping(arrays: Iterable[NDArray[Any]]) -> Iterator[list[NDArray[Any]]]:
    """The arrays, in clusters whose ranges of addresses are apart."""
    cluster: list[NDArray[Any]] = []
    end = 0
    for array in sorted(arrays, key=byte_bounds):
        low, high = byte_bounds(array)
        if not array.size:
            yield [array]
            continue
        if cluster and low >= end:
            yield cluster
            cluster = []
        cluster.append(array)
        end = max(end, high)
    if cluster:
        yield cluster


def _is_addressable(array: NDArray[Any], origin: int) -> bool:
    """Whether the array is a whole number of native elements away from `origin`, cell by cell."""
    steps = (array.ctypes.data - origin, *array.strides)
    usable = array.size and array.dtype.isnative and array.flags.aligned
    return bool(usable) and not any(step % array.itemsize for step in steps)


def _why_read_only(array: NDArray[Any]) -> str:
    return "" if array.flags.writeable else "it is marked read-only"
