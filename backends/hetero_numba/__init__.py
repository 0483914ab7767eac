"""The CPU backend: threads, and explicit SIMD through llvmlite, numba's code generator."""

import struct
from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np

from hetero.backend import (
    FINISHED,
    Backend,
    Bytes,
    Capabilities,
    DeviceInfo,
    Marker,
    Program,
    Queue,
    Target,
    own_cores,
    positive_integer,
)
from hetero_numba import machine
from hetero_numba.background import Background
from hetero_numba.emit import CACHE_LINE, emit_llvm
from hetero_numba.threads import Code, ThreadPool

__all__ = ["NumbaBackend"]

_MOST_THREADS = 1024
_BEYOND_CACHES = 64 << 20
_MANY_GROUPS = 512
"""So many groups, writing to an array of so many bytes, would leave little of it in a cache."""
_INLINE_SECONDS = 500e-6
"""A shorter launch runs in the caller: handing it to another Python thread takes 70 µs."""


def _lanes(text: str) -> int:
    if positive_integer(text) not in (1, 2, 4, 8, 16, 32):
        raise ValueError("it must be 1, 2, 4, 8, 16 or 32")
    return int(text)


def _threads(text: str) -> int:
    if positive_integer(text) > _MOST_THREADS:
        raise ValueError(f"it must be at most {_MOST_THREADS}")
    return int(text)


class NumbaBackend(Backend):
    contract = 1
    options: ClassVar = {"threads": _threads, "lanes": _lanes, "cpu": machine.processor}

    def devices(self) -> Sequence[DeviceInfo]:
        can = Capabilities(float64=True, exact_float32=True, atomics=True, host_memory=True)
        name = f"{machine.processor('native').name}, {len(own_cores())} cores"
        return [DeviceInfo("numba", "", name, "cpu", can, priority=20)]

    def open(self, device: DeviceInfo, **options: Any) -> Queue:
        cpu = options.get("cpu") or machine.processor("native")
        # Two registers' worth of doubles at a time hides the latency of long chains of arithmetic.
        lanes = options.get("lanes", 2 * cpu.doubles)
        return NumbaQueue(cpu, lanes, options.get("threads") or len(own_cores()))


class HostMemory:
    __slots__ = ("cached", "cells", "streamed")

    def __init__(self, cells: Bytes) -> None:
        """`cached` and `streamed` are its words in the arguments of a short and a long launch."""
        self.cells = cells
        self.cached = self.streamed = struct.pack("Pq", cells.ctypes.data, -1)
        if cells.size >= _BEYOND_CACHES:
            self.streamed = struct.pack("Pq", cells.ctypes.data, CACHE_LINE - 1)


class NumbaQueue(Queue):
    def __init__(self, cpu: machine.Processor, lanes: int, threads: int) -> None:
        self.target, self.width, self._cpu = Target(lanes=lanes), threads, cpu
        self.tunable = {"lanes": (4, 8, 16, 32)}
        self._pool, self._background = ThreadPool(threads), Background()

    def wrap(self, host: Bytes) -> HostMemory:
        return HostMemory(host)

    def copy_in(self, memory: HostMemory, offset: int, host: Bytes) -> Marker:
        return self._copy(
            memory.cells[offset:][: len(host)], host.copy() if self._background.busy else host
        )

    def copy_out(self, memory: HostMemory, offset: int, host: Bytes) -> Marker:
        return self._copy(host, memory.cells[offset:][: len(host)])

    def _copy(self, target: Bytes, source: Bytes) -> Marker:
        if self._background.busy:
            return self._background.submit(partial(np.copyto, target, source))
        np.copyto(target, source)
        return FINISHED

    def source(self, program: Program) -> str:
        return emit_llvm(program)

    def compile(self, program: Program) -> Code:
        library = machine.load(emit_llvm(program), self._cpu, program.name)
        return Code(library, program.name, program.bounded)

    def launch(
        self, executable: Code, groups: int, memories: Sequence[HostMemory], scalars: bytes
    ) -> Marker:
        arguments = b"".join([x.streamed if groups >= _MANY_GROUPS else x.cached for x in memories])
        arguments += scalars
        is_short = groups == 1 or groups * executable.seconds_per_group < _INLINE_SECONDS
        if is_short and executable.bounded and not self._background.busy:
            self._pool.run(executable, groups, arguments, memories)
            return FINISHED
        return self._background.submit(
            partial(self._pool.run, executable, groups, arguments, memories)
        )

    def interrupt(self) -> None:
        self._background.cancel(self._pool.stop)
