"""A device's memory, pooled: a driver takes up to a millisecond to allocate, and waits to free."""

import itertools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hetero.backend import Bytes, Queue
from hetero.errors import DeviceMemoryError

_ALIGNMENT = 128
_PAGE = 4096
_SPARE_BLOCKS = 256
_SPARE_HOST_BYTES = 64 << 20
_SPARE_DEVICE_BYTES = 4 << 30
_COARSEST = 2 << 20


class Block(NamedTuple):
    """A backend's memory."""

    memory: Any
    nbytes: int
    host: Bytes | None = None
    """The same bytes, if the host can reach them."""


class Allocator:
    """Keeps freed blocks for reuse. A queue runs in order, so they can be handed out at once."""

    def __init__(self, queue: Queue, *, host_memory: bool) -> None:
        self._queue, self._host_memory = queue, host_memory
        self._limit = _SPARE_HOST_BYTES if host_memory else _SPARE_DEVICE_BYTES
        self._spare: list[Block] = []
        self._spare_bytes = 0
        self._staggers = itertools.cycle(range(0, _PAGE, _ALIGNMENT))

    def take(self, nbytes: int) -> Block:
        """A block of at least `nbytes`."""
        size = _size_class(nbytes)
        for position in reversed(range(len(self._spare))):
            if self._spare[position].nbytes == size:
                self._spare_bytes -= size
                return self._spare.pop(position)
        try:
            return self._new(size)
        except DeviceMemoryError:
            while self._spare:
                self._free_oldest()
        return self._new(max(nbytes, 16))

    def give_back(self, block: Block) -> None:
        if block.nbytes > self._limit:
            self._queue.free(block.memory)
            return
        self._spare.append(block)
        self._spare_bytes += block.nbytes
        while self._spare_bytes > self._limit or len(self._spare) > _SPARE_BLOCKS:
            self._free_oldest()

    def _free_oldest(self) -> None:
        block = self._spare.pop(0)
        self._spare_bytes -= block.nbytes
        self._queue.free(block.memory)

    def _new(self, nbytes: int) -> Block:
        if not self._host_memory:
            return Block(self._queue.allocate(nbytes), nbytes)
        # Large arrays that began at one place in their pages would fight over a cache's sets.
        period = _PAGE if nbytes >= 4 * _PAGE else _ALIGNMENT
        padded = host_bytes(nbytes, period)
        host = padded[(next(self._staggers) - padded.ctypes.data) % period :][:nbytes]
        return Block(self._queue.wrap(host), nbytes, host)


def host_bytes(nbytes: int, padding: int, *, zeros: bool = False) -> NDArray[np.uint8]:
    """Memory of the host's, with some more by which to align it."""
    try:
        return (np.zeros if zeros else np.empty)(nbytes + padding, np.uint8)
    except (MemoryError, ValueError):
        raise DeviceMemoryError(
            f"The host has no room for {nbytes:,} bytes. "
            "Drop buffers that you no longer need, or work on smaller ones."
        ) from None


def _size_class(nbytes: int) -> int:
    """A size that requests near this one share, which wastes an eighth at most."""
    step = min(max(16, 1 << nbytes.bit_length() >> 4), _COARSEST)
    return max(nbytes + -nbytes % step, step)
