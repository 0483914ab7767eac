"""One device's memory: allocations of its own, and memory that is lent to it."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

from hetero.backend import Bytes, DeviceInfo, Queue
from hetero.errors import DeviceError, InputError
from hetero.host.forks import after_fork
from hetero.runtime.memory.allocator import Allocator, Block
from hetero.runtime.memory.sections import Section
from hetero.runtime.memory.whereabouts import address_of

process = [os.getpid()]
after_fork(lambda: process.insert(0, os.getpid()))


class Allocation:
    """A backend's memory, freed when its last buffer and its last pending command are gone."""

    __slots__ = ("__weakref__", "flaws", "heap", "high", "host", "low", "memory", "nbytes", "owner")

    def __init__(self, heap: "Heap | None", block: Block, owner: Any = None) -> None:
        """`owner`, if given, is the outside object that the memory belongs to."""
        self.heap, self.owner = heap, owner
        self.memory, self.nbytes, self.host = block
        self.flaws: tuple[tuple[Section, BaseException], ...] = ()
        """What failed and cancelled commands were to write, each with its error."""
        if self.host is not None:
            self.low = address_of(self.host)
        elif heap and heap.queue.exchange:
            self.low = heap.queue.exchange.address(self.memory)
        else:
            self.low = id(self.memory) << 64
        self.high = self.low + self.nbytes
        """Two allocations share memory if these addresses say so. Opaque ones get made-up ones."""

    @property
    def block(self) -> Block:
        return Block(self.memory, self.nbytes, self.host)

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        if self.heap and self.owner is None and not is_finalizing():
            self.heap.release(self.block)


class Heap:
    def __init__(self, queue: Queue, info: DeviceInfo) -> None:
        self.queue, self.spec, self.pid = queue, info.spec, process[0]
        self.lock = threading.Lock()
        """Held during each call to the queue."""
        self.in_place = info.capabilities.host_memory
        """Whether kernels can use the host's memory where it lies."""
        self._can_map = info.capabilities.mapped_memory
        self._allocator = Allocator(queue, host_memory=self.in_place)
        self._released: deque[Block] = deque()

    def require_own_process(self) -> None:
        if self.pid != process[0]:
            raise DeviceError(
                f"The device {self.spec} was opened before this process was forked. Call "
                "`ht.device()` again in the child, or use multiprocessing's 'spawn' method."
            )

    def has_imported(self, buffers: Iterable[Any]) -> bool:
        """Whether any is the host's own array, which nothing guards once `launch` has returned."""
        return self.in_place and any(x.allocation.owner is not None for x in buffers)

    def allocate(self, nbytes: int) -> Allocation:
        self.require_own_process()
        with self.lock:
            self.free_released()
            return Allocation(self, self._allocator.take(nbytes))

    def allocate_mapped(self, nbytes: int) -> Allocation:
        """Memory of the host's that a card can reach."""
        if not self._can_map:
            raise InputError(f"{self.spec} can't share memory with the host. Use `Device.empty`.")
        self.require_own_process()
        with self.lock:
            memory, host = self.queue.allocate_mapped(max(nbytes, 16))
        return Allocation(self, Block(memory, host.size, host), host)

    def wrap(self, host: Bytes, owner: Any) -> Allocation:
        self.require_own_process()
        with self.lock:
            return Allocation(self, Block(self.queue.wrap(host), host.size, host), owner)

    def release(self, block: Block) -> None:
        """Free memory, now or soon: the garbage collector may call while the lock is held."""
        self._released.append(block)
        if self.pid == process[0] and self.lock.acquire(blocking=False):
            try:
                self.free_released()
            finally:
                self.lock.release()

    def free_released(self) -> None:
        """Call it with the lock held."""
        while self._released:
            self._allocator.give_back(self._released.popleft())
