"""An open OpenCL device."""

import ctypes
import functools
import itertools
import time
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl

from hetero.backend import (
    GPU_TUNABLE,
    Bytes,
    DeviceError,
    DeviceMemoryError,
    InputError,
    KernelError,
    Marker,
    Program,
    Queue,
    Staging,
    Target,
    wait_until,
)
from hetero_opencl.build import compile_program, compile_source, source_of, takes_scalars_in_buffer
from hetero_opencl.devices import has_fine_grained_svm, is_cpu, is_nvidia

_READ_WRITE = cl.mem_flags.READ_WRITE
_CONSTANT = cl.mem_flags.READ_ONLY | cl.mem_flags.COPY_HOST_PTR
_STATUS: Any = cl.event_info.COMMAND_EXECUTION_STATUS
_COMPLETE = int(cl.command_execution_status.COMPLETE)
_FEW_BYTES = 128
"""On a CPU, the host writes so small a memory itself to `overtake`: no thread is free to copy."""
_MOST_GROUPS = 2**22
_CLOCK_SECONDS = 10.0
"""How long the device's clock is trusted to keep step with the host's."""


class _Executable(NamedTuple):
    kernel: cl.Kernel
    items: int
    scalars_in_buffer: bool


class _Event:
    def __init__(self, event: cl.Event, spin_seconds: float) -> None:
        self.event = event
        self._done: bool = False
        self._spin_seconds = spin_seconds
        self.clock: tuple[float, cl.Event] | None = None
        """An event, and the host's time at which it was queued."""

    def done(self) -> bool:
        if self._done:
            return True
        status: Any = self.event.get_info(_STATUS)
        if status < 0:
            raise DeviceError(f"An OpenCL command failed with error {status}.")
        self._done = bool(status == _COMPLETE)
        return self._done

    def wait(self) -> None:
        if not self.done():
            wait_until(self.done, spin_seconds=self._spin_seconds)

    def times(self) -> tuple[float, float] | None:
        if self.clock is None:
            return None
        origin, queued, profile = self.clock[0], self.clock[1].profile.queued, self.event.profile
        return origin + 1e-9 * (profile.start - queued), origin + 1e-9 * (profile.end - queued)


class OpenCLQueue(Queue):
    """An in-order command queue, in a context that only its siblings share."""

    def __init__(
        self, device: cl.Device, target: Target, context: cl.Context | None = None
    ) -> None:
        self.target = target
        self.tunable = _tunable(device, target)
        self.width = device.max_compute_units * (1 if is_cpu(device) else 8)
        self._device = device
        try:
            self._context = context or cl.Context([device])
            self._queue = cl.CommandQueue(
                self._context, properties=cl.command_queue_properties.PROFILING_ENABLE
            )
        except cl.Error as error:
            raise DeviceError(f"Can't open {device.name}: {error}.") from error
        # Spinning on a CPU takes a core from the kernel.
        self._spin_seconds = 50e-6 if is_cpu(device) else 5e-3
        self._clock: tuple[float, cl.Event] | None = None
        # Dropping an unfinished copy blocks, and dropping a wrapped array frees what a kernel uses.
        self._unfinished: deque[tuple[_Event, object]] = deque()
        weakref.finalize(self, _leak_if_busy, self._unfinished, self._queue)

    def allocate(self, nbytes: int) -> cl.Buffer:
        if nbytes <= _FEW_BYTES and is_cpu(self._device) and has_fine_grained_svm(self._device):
            return self.allocate_mapped(nbytes)[0]
        try:
            memory = cl.Buffer(self._context, _READ_WRITE, nbytes)
            if not is_cpu(self._device):  # a driver would put off allocating until the first use
                cl.enqueue_migrate_mem_objects(
                    self._queue, [memory], cl.mem_migration_flags.CONTENT_UNDEFINED
                )
        except (cl.Error, OverflowError, TypeError) as error:
            raise self._no_room(nbytes) from error
        return memory

    def allocate_mapped(self, nbytes: int) -> tuple[cl.Buffer, Bytes]:
        try:
            host: Bytes = cl.fsvm_empty(self._context, nbytes, np.dtype(np.uint8))
        except cl.Error as error:
            raise self._no_room(nbytes) from error
        return self.wrap(host), host  # a buffer on shared virtual memory is that memory

    def wrap(self, host: Bytes) -> cl.Buffer:
        access = _READ_WRITE if host.flags.writeable else cl.mem_flags.READ_ONLY
        try:
            return cl.Buffer(self._context, access | cl.mem_flags.USE_HOST_PTR, hostbuf=host)
        except cl.Error as error:
            raise self._no_room(host.size) from error

    def copy_in(self, memory: cl.Buffer, offset: int, host: Bytes) -> Marker:
        def send(start: int, pinned: Bytes) -> Marker:
            return self._enqueue(
                cl.enqueue_copy, memory, pinned, dst_offset=start, is_blocking=False
            )

        return self._staging.copy_in(offset, host, send)

    def copy_out(self, memory: cl.Buffer, offset: int, host: Bytes) -> Marker:
        def fetch(start: int, pinned: Bytes) -> Marker:
            return self._enqueue(
                cl.enqueue_copy, pinned, memory, src_offset=start, is_blocking=False
            )

        return self._staging.copy_out(offset, host, fetch)

    def source(self, program: Program) -> str:
        return source_of(self._device, program, python_lines=True)

    def compile(self, program: Program) -> _Executable:
        try:
            kernel = compile_program(self._context, program)
            return _Executable(
                kernel, program.items, takes_scalars_in_buffer(self._device, program)
            )
        except cl.Error as error:
            raise DeviceError(
                f"{self._device.name} could not compile {program.name}: {error}"
            ) from error

    def compile_native(self, source: str, name: str) -> cl.Kernel:
        try:
            return compile_source(self._context, source, name)
        except cl.Error as error:
            raise KernelError(
                f"No kernel `{name}` could be built from this source: {error}"
            ) from None

    def launch_native(
        self,
        executable: cl.Kernel,
        count: Sequence[int],
        size: Sequence[int],
        arguments: Sequence[Any],
    ) -> Marker:
        name, wanted = executable.function_name, executable.num_args
        if len(arguments) != wanted:
            raise InputError(f"`{name}` takes {wanted} arguments, and got {len(arguments)}.")
        for position, argument in enumerate(arguments):
            try:
                executable.set_arg(position, argument)
            except cl.Error:
                raise InputError(
                    f"Argument {position + 1} does not fit `{name}`. "
                    "Pass buffers, and NumPy scalars of its types."
                ) from None
        axes = list(itertools.zip_longest(count, size, fillvalue=1))
        shape = tuple(groups * items for groups, items in axes), tuple(items for _, items in axes)
        return self._enqueue(cl.enqueue_nd_range_kernel, executable, *shape, keep=tuple(arguments))

    def sibling(self) -> Queue:
        return OpenCLQueue(self._device, self.target, self._context)

    def launch(
        self, executable: _Executable, groups: int, memories: Sequence[cl.Buffer], scalars: bytes
    ) -> Marker:
        kernel, items, scalars_in_buffer = executable
        if groups == _MOST_GROUPS and len(self._unfinished) > 1:
            # Even cancelled groups take time, and some runtimes go through them all at exit.
            self._unfinished[-2][0].wait()
        if scalars_in_buffer:
            memories = *memories, cl.Buffer(self._context, _CONSTANT, hostbuf=scalars)
        else:
            # Given bytes, `set_arg` spends 15 µs on finding out what they are, and then calls this.
            kernel._set_arg_buf(len(memories), scalars or bytes(8))  # type: ignore[attr-defined]
        for position, memory in enumerate(memories):
            kernel.set_arg(position, memory)
        return self._enqueue(
            cl.enqueue_nd_range_kernel, kernel, (groups * items,), (items,), keep=tuple(memories)
        )

    def overtake(self, memory: cl.Buffer, host: Bytes) -> None:
        if memory.hostbuf is not None:
            np.asarray(memory.hostbuf)[: host.size] = host
            return
        # A driver that makes the write wait for the kernels does no harm, unless we wait with it.
        side = cl.CommandQueue(self._context)
        marker = _Event(cl.enqueue_copy(side, memory, host, is_blocking=False), self._spin_seconds)
        side.flush()
        self._unfinished.append((marker, side))
        cl.enqueue_barrier(self._queue, [marker.event])

    def _enqueue(
        self, command: Callable[..., cl.Event], *arguments: Any, keep: object = (), **keywords: Any
    ) -> Marker:
        while self._unfinished and self._unfinished[0][0].done():
            self._unfinished.popleft()
        now = time.perf_counter()
        try:
            event = command(self._queue, *arguments, **keywords)
            self._queue.flush()
        except cl.Error as error:
            raise DeviceError(f"{self._device.name} refused a command: {error}.") from error
        marker = _Event(event, self._spin_seconds)
        if self.timed:
            if self._clock is None or now > self._clock[0] + _CLOCK_SECONDS:
                self._clock = now, event
            marker.clock = self._clock
        self._unfinished.append((marker, (arguments, keep)))
        return marker

    @functools.cached_property
    def _staging(self) -> Staging:
        return Staging(self._allocate_pinned)

    def _allocate_pinned(self, nbytes: int) -> Bytes:
        access: Any = cl.map_flags.READ | cl.map_flags.WRITE
        try:
            memory = cl.Buffer(self._context, _READ_WRITE | cl.mem_flags.ALLOC_HOST_PTR, nbytes)
            mapped = cl.enqueue_map_buffer(self._queue, memory, access, 0, (nbytes,), np.dtype("B"))
        except cl.Error as error:
            raise self._no_room(nbytes) from error
        return np.asarray(mapped[0])

    def _no_room(self, nbytes: int) -> DeviceMemoryError:
        device = self._device
        return DeviceMemoryError(
            f"{device.name} has no room for {nbytes:,} bytes: it has {device.global_mem_size:,} in "
            f"all, and promises {device.max_mem_alloc_size:,} in one piece. "
            "Drop buffers that you no longer need, or work on smaller ones."
        )


def _tunable(device: cl.Device, target: Target) -> dict[str, Sequence[int]]:
    if not target.work_items:
        return {"lanes": (1, 2, 4, 8, 16)}
    return {key: GPU_TUNABLE[key] for key in GPU_TUNABLE if key != "registers" or is_nvidia(device)}


def _leak_if_busy(unfinished: deque[tuple[_Event, object]], queue: cl.CommandQueue) -> None:
    """At the queue's end or the process's, don't wait for commands, nor free what they use."""
    if unfinished and unfinished[-1][0].event.command_execution_status > 0:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object((unfinished, queue)))
