"""An open card."""

import ctypes
import functools
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from cuda.bindings import driver as cu

from hetero.backend import (
    GPU_TUNABLE,
    Bytes,
    DeviceMemoryError,
    InputError,
    Launch,
    Marker,
    Program,
    Queue,
    Staging,
    Target,
)
from hetero_cuda.driver import (
    Batch,
    Clock,
    Context,
    Event,
    TimedEvent,
    architecture,
    attribute,
    check,
    context_of,
    release,
    release_with,
    side_stream,
)
from hetero_cuda.graphs import Graph
from hetero_cuda.kernels import Executable, Kernel
from hetero_cuda.nvrtc import compile_cubin, compile_native, source

_EARLY_STARTS = 12030
"""The first driver whose graphs can start a kernel before its predecessor has ended."""
_CLOCK_SECONDS = 10.0
"""How long the card's clock is trusted to keep step with the host's."""


class _Mapped(int):
    """The card's address of some host memory, which it keeps alive."""

    host: Bytes


class CudaQueue(Queue):
    """A stream in a card's primary context. A memory is its address."""

    def __init__(self, ordinal: int, name: str, target: Target) -> None:
        self.target = target
        self.tunable = GPU_TUNABLE
        self.width = 8 * attribute(ordinal, "MULTIPROCESSOR_COUNT")
        self._ordinal, self._name = ordinal, name
        self._architecture = architecture(ordinal)
        self._context = context_of(ordinal)
        self._clock: Clock | None = None
        self._batch: Batch | None = None
        with self._context:
            # This kind keeps order with the default stream, where PyTorch and CuPy mostly work.
            self._stream = check(cu.cuStreamCreate(int(cu.CUstream_flags.CU_STREAM_DEFAULT)))
        self.exchange = _Exchange(self._context, ordinal, int(self._stream))
        release_with(self, self._context, cu.cuStreamDestroy, self._stream)

    def allocate(self, nbytes: int) -> int:
        with self._context:
            if nbytes < 1 << 62:
                result = cu.cuMemAlloc(nbytes)
                if result[0] != cu.CUresult.CUDA_ERROR_OUT_OF_MEMORY:
                    return int(check(result))
            free, total = check(cu.cuMemGetInfo())
        raise DeviceMemoryError(
            f"{self._name} has no room for {nbytes:,} bytes: {free:,} of its {total:,} are free. "
            "Drop buffers that you no longer need, or work on smaller ones."
        )

    def free(self, memory: int) -> None:
        release(self._context, cu.cuMemFree, memory)

    def allocate_mapped(self, nbytes: int) -> tuple[int, Bytes]:
        host = self._allocate_pinned(nbytes)
        with self._context:
            memory = _Mapped(check(cu.cuMemHostGetDevicePointer(host.ctypes.data, 0)))
        memory.host = host
        return memory, host

    def copy_in(self, memory: int, offset: int, host: Bytes) -> Marker:
        def send(start: int, pinned: Bytes) -> Marker:
            return self._copy(memory + start, pinned.ctypes.data, pinned.size)

        return self._staging.copy_in(offset, host, send)

    def copy_out(self, memory: int, offset: int, host: Bytes) -> Marker:
        def fetch(start: int, pinned: Bytes) -> Marker:
            return self._copy(pinned.ctypes.data, memory + start, pinned.size)

        return self._staging.copy_out(offset, host, fetch)

    def source(self, program: Program) -> str:
        return source(program, python_lines=True)

    def compile(self, program: Program) -> Executable:
        kernel = Kernel(self._context, compile_cubin(program, self._architecture), program.name)
        return Executable(kernel, program, int(self._stream))

    def compile_native(self, source: str, name: str) -> Kernel:
        return Kernel(self._context, compile_native(source, name, self._architecture), name)

    def launch_native(
        self,
        executable: Kernel,
        count: Sequence[int],
        size: Sequence[int],
        arguments: Sequence[Any],
    ) -> Marker:
        values = [np.array(x, x.dtype if isinstance(x, np.generic) else "u8") for x in arguments]
        given, wanted = [value.nbytes for value in values], executable.parameter_sizes
        if given != wanted:
            raise InputError(
                f"`{executable.name}` takes {len(wanted)} arguments, of {wanted} bytes, and got "
                f"{len(given)}, of {given} bytes. Pass buffers, and NumPy scalars of its types."
            )
        pointers = np.array([value.ctypes.data for value in values], np.uintp)
        shape = *(*count, 1, 1)[:3], *(*size, 1, 1)[:3]
        return self._enqueue(
            cu.cuLaunchKernel, executable.function, *shape, 0, self._stream, pointers.ctypes.data, 0
        )

    def sibling(self) -> Queue:
        return CudaQueue(self._ordinal, self._name, self.target)

    def launch(
        self, executable: Executable, groups: int, memories: Sequence[int], scalars: bytes
    ) -> Marker:
        executable.grid[0] = groups
        executable.fill_parameters(*memories, scalars)
        if self.timed:
            return self._enqueue(lambda: (cu.CUresult(executable.launch()),))
        if groups > executable.short:
            self._close_batch()
            if failure := executable.launch():
                check((cu.CUresult(failure),))
            return Event(self._context, self._stream)
        if failure := executable.launch():
            check((cu.CUresult(failure),))
        batch = self._batch
        if batch is None or not batch.is_open:
            batch = self._batch = Batch(self._context, self._stream)
        return batch

    def record(self, launches: Sequence[Launch]) -> Graph:
        is_recent = self._architecture >= 90 and check(cu.cuDriverGetVersion()) >= _EARLY_STARTS
        return Graph(self._context, launches, can_start_early=is_recent)

    def replay(self, recorded: Graph, times: int) -> Marker:
        for _ in range(times - 1):
            with self._context:
                check(cu.cuGraphLaunch(recorded.handle, self._stream))
        return self._enqueue(cu.cuGraphLaunch, recorded.handle, self._stream)

    def overtake(self, memory: int, host: Bytes) -> None:
        with self._context, side_stream() as stream:
            check(cu.cuMemcpyHtoDAsync(memory, host.ctypes.data, host.size, stream))

    def _copy(self, destination: int, source: int, nbytes: int) -> Marker:
        return self._enqueue(cu.cuMemcpyAsync, destination, source, nbytes, self._stream)

    def _close_batch(self) -> None:
        """So that a wait for the short launches so far is no wait for what follows."""
        if self._batch:
            self._batch.close()
            self._batch = None

    def _enqueue(self, command: Callable[..., tuple[Any, ...]], *arguments: Any) -> Marker:
        self._close_batch()
        with self._context:
            if not self.timed:
                check(command(*arguments))
                return Event(self._context, self._stream)
            if self._clock is None or time.perf_counter() > self._clock.host + _CLOCK_SECONDS:
                self._clock = Clock.now(self._context)
            start = Event(self._context, self._stream, timed=True)
            check(command(*arguments))
            return TimedEvent(self._context, self._stream, start, self._clock)

    @functools.cached_property
    def _staging(self) -> Staging:
        return Staging(self._allocate_pinned)

    def _allocate_pinned(self, nbytes: int) -> Bytes:
        with self._context:
            result = cu.cuMemHostAlloc(nbytes, cu.CU_MEMHOSTALLOC_DEVICEMAP)
        if result[0] == cu.CUresult.CUDA_ERROR_OUT_OF_MEMORY:
            raise DeviceMemoryError(f"The host can't pin {nbytes:,} bytes. Ask for fewer.")
        address = int(check(result))
        block = (ctypes.c_uint8 * nbytes).from_address(address)
        release_with(block, self._context, cu.cuMemFreeHost, address)
        return np.frombuffer(memoryview(block), np.uint8)


class _Exchange:
    def __init__(self, context: Context, ordinal: int, stream: int) -> None:
        self._context = context
        self.ordinal = ordinal
        self.stream = stream

    def address(self, memory: int) -> int:
        return int(memory)

    def adopt(self, address: int) -> int:
        which = cu.CUpointer_attribute.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
        with self._context:
            failed, ordinal = cu.cuPointerGetAttribute(which, address)
        if failed or ordinal != self.ordinal:
            raise InputError(f"The array is not on cuda:{self.ordinal}. Copy it there first.")
        return address

    def order(self, first: int, second: int) -> None:
        with self._context:
            event = Event(self._context, first)
            check(cu.cuStreamWaitEvent(second, event.handle, 0))
