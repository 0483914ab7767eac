"""The part of a device that holds buffers and launches kernels."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from hetero.backend import DeviceInfo, Queue
from hetero.language.kernel import built_in
from hetero.language.types import Array, Function, Index
from hetero.runtime.commands.command import Event
from hetero.runtime.commands.copies import Copies
from hetero.runtime.commands.stream import Stream
from hetero.runtime.launching.arguments import ForeignArrayError, flatten
from hetero.runtime.launching.planner import Planner
from hetero.runtime.launching.spaces import Space
from hetero.runtime.launching.wrapper import Wrapper, in_order
from hetero.runtime.memory.buffer import (
    Buffer,
    Home,
    as_array,
    as_bytes,
    checked_dtype,
    checked_shape,
    copy_cells,
)
from hetero.runtime.memory.exchange import is_on_card
from hetero.runtime.memory.loans import KnownLoans, Loan, shared_buffer
from hetero.runtime.races.lookout import Lookouts

built_in(globals())

_UPLOADED_ZEROS = 1 << 22
"""So many bytes are cleared by a copy sooner than a kernel is compiled."""


class Launcher(Home):
    def __init__(self, info: DeviceInfo, queue: Queue, *, spec: str, fast: bool) -> None:
        self.info, self.spec, self.fast = info, spec, fast
        self.stream = Stream(queue, info, checked=not fast)
        self.heap, self.copies = self.stream.heap, Copies(self.stream)
        self.planner = Planner(self.stream, info, fast=fast)
        self.lookouts = Lookouts(self, self.stream, self.planner.prepared)
        self._loans = KnownLoans()

    @property
    def compile_seconds(self) -> float:
        """The time spent so far on compiling kernels, or on loading them from the cache."""
        return self.planner.seconds

    def empty(self, shape: int | tuple[int, ...], dtype: DTypeLike = "float64") -> Buffer:
        lengths, cells = checked_shape(shape), checked_dtype(dtype)
        allocation = self.stream.allocate(math.prod(lengths) * cells.itemsize)
        return Buffer(self, allocation, cells, lengths)

    def zeros(self, shape: int | tuple[int, ...], dtype: DTypeLike = "float64") -> Buffer:
        return self._cleared(self.empty(shape, dtype))

    def array(self, values: ArrayLike, dtype: DTypeLike | None = None) -> Buffer:
        if is_on_card(values) and not isinstance(values, Buffer):
            source = self.from_dlpack(values)
            buffer = self.empty(source.shape, source.dtype if dtype is None else dtype)
            copy_cells(buffer, source)
            self.wait()  # the caller may change `values` on return
            return buffer
        host = as_array(values, dtype)
        buffer = self.empty(host.shape, host.dtype)
        self.copies.fill(buffer.allocation, 0, as_bytes(np.ascontiguousarray(host, buffer.dtype)))
        return buffer

    def shared(self, shape: int | tuple[int, ...], dtype: DTypeLike = "float64") -> Buffer:
        """A new buffer of zeros that the host can use too: `np.from_dlpack` gives a view of it."""
        if self.heap.in_place:
            return self.zeros(shape, dtype)
        lengths, cells = checked_shape(shape), checked_dtype(dtype)
        allocation = self.heap.allocate_mapped(math.prod(lengths) * cells.itemsize)
        return self._cleared(Buffer(self, allocation, cells, lengths))

    def from_dlpack(self, array: Any) -> Buffer:
        """A buffer that is an array of NumPy, CuPy, PyTorch or the like, and not a copy of it."""
        return shared_buffer(self, self.heap, array)

    def launch(
        self,
        kernel: Function | Wrapper,
        space: Space | None,
        *arguments: Any,
        after: Iterable[Any] = (),
        priority: int = 0,
        **keywords: Any,
    ) -> Event:
        """Run `kernel(index, *arguments)` for each index of a space.

        It returns at once, unless some arrays are NumPy's, or are buffers over those. They are
        written in place. `after` lists events to wait for first. `priority` matters on a pool only.
        """
        for earlier in after:
            earlier.wait()
        if keywords:
            arguments = in_order(kernel, arguments, keywords)
        if isinstance(kernel, Wrapper):
            return kernel.launch_on(self, space, arguments)
        scalars: list[Any] = []
        buffers: list[Buffer] = []
        try:
            parameters = flatten(arguments, scalars, buffers)
        except ForeignArrayError:
            scalars, buffers = [], []
            try:
                parameters = flatten(self._loans.recall(arguments), scalars, buffers)
            except ForeignArrayError:
                parameters = None
        if parameters is None:
            return self._launch_on_loan(kernel, space, arguments)
        stream, plan = self.stream, self.planner.plan(kernel, space, parameters, buffers, scalars)
        event = self.lookouts.submit(plan, buffers, scalars)
        if (event is not stream.finished or stream.failures) and self.has_imported(buffers):
            event.wait()
        return event

    def wait(self) -> None:
        self.stream.wait()

    def has_imported(self, buffers: Iterable[Buffer]) -> bool:
        """Whether any is the host's own array, which nothing guards once `launch` has returned."""
        return self.heap.in_place and any(x.allocation.owner is not None for x in buffers)

    def read_cells(self, buffer: Buffer, *, wait: bool = True) -> NDArray[Any]:
        host, source = np.empty(buffer.shape, buffer.dtype), buffer
        if not buffer.is_packed():
            source = buffer.copy()
        (self.copies.read if wait else self.copies.download)(source, as_bytes(host))
        return host

    def write_cells(self, buffer: Buffer, host: NDArray[Any]) -> None:
        if buffer.is_packed():
            self.copies.upload(buffer, as_bytes(np.ascontiguousarray(host)))
        else:
            copy_cells(buffer, self.array(host))

    def _launch_on_loan(self, kernel: Any, space: Any, arguments: tuple[Any, ...]) -> Event:
        loan = Loan(self, self.heap, arguments)
        scalars: list[Any] = []
        buffers: list[Buffer] = []
        parameters = flatten(loan.arguments, scalars, buffers)
        plan = self.planner.plan(kernel, space, parameters, buffers, scalars)
        event = self.lookouts.submit(plan, buffers, scalars)
        event.wait()
        loan.bring_back(buffers[slot] for slot in plan.writes)
        self._loans.learn(arguments, loan)
        return event

    def _cleared(self, fresh: Buffer) -> Buffer:
        if fresh.nbytes > _UPLOADED_ZEROS and fresh.allocation.host is None:
            self.launch(_clear_cell, fresh.size, fresh.reshape(-1))
            return fresh
        zeros = np.zeros(min(fresh.nbytes, _UPLOADED_ZEROS), np.uint8)
        for offset in range(0, fresh.nbytes, _UPLOADED_ZEROS):
            self.copies.fill(fresh.allocation, offset, zeros[: fresh.nbytes - offset])
        return fresh


def _clear_cell(index: Index, target: Array) -> None:
    target[index] = 0
