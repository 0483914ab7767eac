"""Lends other libraries' arrays to a device for one launch or reduction.

Where the device can reach them they are not copied. Arrays that overlap on the host overlap on
the device too, so a kernel sees its own writes through either.
"""

import ctypes
import mmap
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import NDArray

from hetero.language.promotion import KINDS
from hetero.language.structures import by_fields
from hetero.language.trees import leaves, shaped_like
from hetero.runtime.memory import exchange
from hetero.runtime.memory.buffer import (
    Buffer,
    Home,
    checked_dtype,
    checked_shape,
    require_unmasked,
)
from hetero.runtime.memory.heap import Allocation, Heap
from hetero.runtime.memory.sections import repeats_cells
from hetero.runtime.memory.whereabouts import finders

ON_LOAN = object()
"""The owner of an allocation that stands for some addresses, whichever array is there."""

_FAMILIAR = (Buffer, np.ndarray, np.generic, int, float)
_PLAIN = frozenset({Buffer, type(None), *KINDS})
_MOST_KNOWN = 256


def are_plain(arguments: tuple[Any, ...]) -> bool:
    """A quick test that the arguments need no closer look."""
    for argument in arguments:
        if type(argument) not in _PLAIN and not (
            isinstance(argument, tuple) and are_plain(argument)
        ):
            return False
    return True


class Loan:
    """`arguments`, with a buffer in place of each other library's array."""

    def __init__(self, device: Home, heap: Heap, arguments: tuple[Any, ...]) -> None:
        self._device, self._heap = device, heap
        self.copies: dict[Buffer, NDArray[Any]] = {}
        self.arguments = arguments
        if are_plain(arguments):
            return
        arguments = shaped_like(arguments, map(by_fields, leaves(arguments)))
        items = [_familiar(device, heap, argument) for argument in leaves(arguments)]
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
            if buffer in self.copies:
                self.copies[buffer][...] = buffer.numpy()

    def _lend(self, cluster: list[NDArray[Any]]) -> list[Buffer]:
        for array in cluster:
            checked_shape(array.shape), checked_dtype(array.dtype)
            require_unmasked(array)
        heap, in_place = self._heap, self._heap.in_place
        bounds = [byte_bounds(array) for array in cluster]
        low, high = min(start for start, _ in bounds), max(end for _, end in bounds)
        widest = max(cluster, key=lambda array: array.itemsize)  # offsets count its elements too
        low -= min((low - widest.ctypes.data) % widest.itemsize, low % mmap.PAGESIZE)
        if not all(_is_addressable(x, low) for x in cluster) or (
            len(cluster) == 1 and not in_place and not _may_overlap_itself(cluster[0])
        ):
            return [self._copy(array, cluster) for array in cluster]

        span = np.frombuffer(
            memoryview((ctypes.c_uint8 * (high - low)).from_address(low)), np.uint8
        )
        allocation = heap.wrap(span, cluster) if in_place else self._device.array(span).allocation
        buffers = [_view(self._device, allocation, low, array) for array in cluster]
        if not in_place:
            self.copies.update(zip(buffers, cluster, strict=True))
        return buffers

    def _copy(self, array: NDArray[Any], cluster: list[NDArray[Any]]) -> Buffer:
        buffer = self._device.array(array)
        buffer.read_only = _why_read_only(array)
        if any(other is not array and np.shares_memory(array, other) for other in cluster):
            buffer.read_only = "it overlaps another argument, and one is byte-swapped or unaligned"
        elif _may_overlap_itself(array) and not buffer.read_only:
            buffer.read_only = "it overlaps itself, and is byte-swapped or unaligned"
        self.copies[buffer] = array
        return buffer


def _may_overlap_itself(array: NDArray[Any]) -> bool:
    """A packed copy would hide that from the search for races."""
    return repeats_cells(array.shape, array.strides, array.itemsize)


class KnownLoans:
    """The buffers for arrays that lie just where earlier ones did, as they do in a loop.

    Such a buffer keeps no array alive. It needn't: a launch on the host's memory is waited for, and
    one on a card is in order with the stream on which the array's library reuses memory.
    """

    def __init__(self) -> None:
        self._known: dict[Hashable, list[tuple[int, Buffer]]] = {}
        self.were_wanted = False
        """By the last launch, and so most likely by the next."""

    def recall(self, arguments: tuple[Any, ...]) -> Iterable[Any]:
        """The arguments, with buffers for their arrays if those are known."""
        known = self._known.get(_key(arguments))
        self.were_wanted = known is not None
        if known is None:
            return arguments
        lent = list(arguments)
        for position, buffer in known:
            lent[position] = buffer
        return lent

    def learn(self, arguments: tuple[Any, ...], loan: Loan) -> None:
        key = _key(arguments)
        found = [(k, loan.arguments[k]) for k, place in enumerate(key) if place is not None]
        if loan.copies or not all(key[k] and type(x) is Buffer and x.size for k, x in found):
            return
        owned = {buffer.allocation for _, buffer in found}
        detached = {x: Allocation(x.heap, x.block, ON_LOAN) for x in owned}
        if len(self._known) >= _MOST_KNOWN:
            self._known.clear()
        self._known[key] = [(k, x.moved_to(detached[x.allocation])) for k, x in found]


def _key(arguments: tuple[Any, ...]) -> tuple[Hashable, ...]:
    return tuple([find(x) if (find := finders[type(x)]) else None for x in arguments])


def shared_buffer(device: Home, heap: Heap, array: Any) -> Buffer:
    """A buffer that is another library's array, not a copy of it."""
    if isinstance(array, Buffer) and array.device is device:
        return array
    if not exchange.is_on_card(array):
        layout = exchange.from_host(array)
        if not heap.in_place:
            raise exchange.ExchangeError(
                f"{device.spec} can't reach the host's memory. Copy the array with `Device.array`."
            )
        _require_addressable(layout)
        buffer: Buffer = Loan(device, heap, (layout,)).arguments[0]
        return buffer
    allocation, layout = exchange.from_card(heap, array)
    _require_addressable(layout)
    return _view(device, allocation, byte_bounds(layout)[0], layout)


def _require_addressable(array: NDArray[Any]) -> None:
    checked_shape(array.shape), checked_dtype(array.dtype)
    if array.size and not _is_addressable(array, byte_bounds(array)[0]):
        raise exchange.ExchangeError("The array is byte-swapped or unaligned. Pass a copy.")


def _familiar(device: Home, heap: Heap, argument: Any) -> Any:
    """An argument, with another library's array as a NumPy array or a buffer."""
    if not isinstance(argument, _FAMILIAR) and exchange.is_foreign(argument):
        if exchange.is_on_card(argument):
            return shared_buffer(device, heap, argument)
        return exchange.from_host(argument)
    return argument


def _view(device: Home, allocation: Allocation, origin: int, array: NDArray[Any]) -> Buffer:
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
