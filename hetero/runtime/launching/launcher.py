"""The part of a device that holds buffers and launches kernels."""

import math
import threading
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from hetero.backend import DeviceInfo, Queue
from hetero.language.kernel import built_in
from hetero.language.types import Array, Function, Index, Number
from hetero.runtime.commands.command import Event
from hetero.runtime.commands.copies import Copies
from hetero.runtime.commands.stream import Stream
from hetero.runtime.launching.arguments import ForeignArrayError, flatten
from hetero.runtime.launching.planner import Planner
from hetero.runtime.launching.recording import Recording, refusal, require_buffers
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
from hetero.runtime.memory.structured import allocating_fields, copying_fields
from hetero.runtime.races.lookout import Lookouts

built_in(globals())

_READ_LATER = "Keep the value in a buffer, and read it between replays"
_MAKE_EARLIER = "Make a buffer of it beforehand, which can be written between replays"
_UPLOADED_ZEROS = 1 << 22
"""So many bytes are cleared by a copy sooner than a kernel is compiled."""


class Launcher(Home):
    def __init__(self, info: DeviceInfo, queue: Queue, *, spec: str, fast: bool) -> None:
        self.info, self.spec, self.fast = info, spec, fast
        self.stream = Stream(queue, info, checked=not fast)
        self.heap, self.copies = self.stream.heap, Copies(self.stream)
        self.planner = Planner(self.stream, info, fast=fast)
        self.lookouts = Lookouts(self, self.stream, self.planner)
        self._loans = KnownLoans()
        self._recordings: dict[int, Recording] = {}

    @property
    def compile_seconds(self) -> float:
        """The time spent so far on compiling kernels, or on loading them from the cache."""
        return self.planner.seconds

    @allocating_fields
    def empty(self, shape: int | tuple[int, ...], dtype: DTypeLike = "float64") -> Buffer:
        lengths, cells = checked_shape(shape), checked_dtype(dtype)
        allocation = self.stream.allocate(math.prod(lengths) * cells.itemsize)
        return Buffer(self, allocation, cells, lengths)

    @allocating_fields
    def zeros(self, shape: int | tuple[int, ...], dtype: DTypeLike = "float64") -> Buffer:
        return self._cleared(self.empty(shape, dtype))

    @copying_fields
    def array(self, values: ArrayLike, dtype: DTypeLike | None = None) -> Buffer:
        self.require_no_recording("`array`, which copies from the host,", _MAKE_EARLIER)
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
        written in place.

        Args:
            kernel: A kernel, or a task such as `ht.host_task` makes.
            space: A count, a `range`, a tuple of up to six of those, or `ht.groups(…)`.
            *arguments: Numbers, buffers, arrays, functions, and tuples and records of those.
            after: Events to wait for first.
            priority: It matters on a pool only.
            **keywords: More of the kernel's arguments, by name.
        """
        for earlier in after:
            earlier.wait()
        if keywords:
            arguments = in_order(kernel, arguments, keywords)
        if self._recordings and (recording := self.recording):
            return self._record(recording, kernel, space, arguments)
        if isinstance(kernel, Wrapper):
            return kernel.launch_on(self, space, arguments)
        scalars: list[Any] = []
        buffers: list[Buffer] = []
        loans, stream = self._loans, self.stream
        try:
            given = loans.recall(arguments) if loans.were_wanted else arguments
            parameters = flatten(given, scalars, buffers)
        except ForeignArrayError:
            parameters = None
        if parameters is None:
            if given is arguments and loans.recall(arguments) is not arguments:  # now wanted
                return self.launch(kernel, space, *arguments)
            return self._launch_on_loan(kernel, space, arguments)
        plan = self.planner.plan(kernel, space, parameters, buffers, scalars)
        event = self.lookouts.submit(plan, buffers, scalars)
        if (event is not stream.finished or stream.failures) and self.heap.has_imported(buffers):
            event.wait()
        return event

    def wait(self) -> None:
        self.stream.wait()

    def record(self) -> Recording:
        """A recording: in its `with` block, launches are prepared, and not run."""
        return Recording(self, self.stream, self.planner, self.lookouts, self._recordings)

    @property
    def recording(self) -> Recording | None:
        """The one that this thread is making."""
        return self._recordings.get(threading.get_ident())

    def require_no_recording(self, what: str, remedy: str) -> None:
        if self.recording:
            raise refusal(what, remedy)

    def before_export(self) -> None:
        self.require_no_recording("Sharing a buffer with another library", _READ_LATER)
        self.wait()

    def read_cells(self, buffer: Buffer, *, wait: bool = True) -> NDArray[Any]:
        self.require_no_recording("Reading a buffer on the host", _READ_LATER)
        host, source = np.empty(buffer.shape, buffer.dtype), buffer
        if not buffer.is_packed():
            source = buffer.copy()
        (self.copies.read if wait else self.copies.download)(source, as_bytes(host))
        return host

    def write_cells(self, buffer: Buffer, host: NDArray[Any]) -> None:
        if self.recording and not any(host.strides) and host.size:
            self.launch(_fill_cell, buffer.shape, buffer, host.flat[0])
        elif self.recording:
            raise refusal("Writing an array of the host's to a buffer", _MAKE_EARLIER)
        elif buffer.is_packed():
            self.copies.upload(buffer, as_bytes(np.ascontiguousarray(host)))
        else:
            copy_cells(buffer, self.array(host))

    def _record(self, recording: Recording, kernel: Any, space: Any, arguments: Any) -> Event:
        if isinstance(kernel, Wrapper):
            raise refusal(f"The task `{kernel.name}`", "Launch it between replays")
        scalars: list[Any] = []
        buffers: list[Buffer] = []
        require_buffers(kernel, arguments)
        parameters = flatten(arguments, scalars, buffers)
        with recording.paused():
            plan = self.planner.plan(kernel, space, parameters, buffers, scalars)
        recording.add(plan, buffers, scalars)
        return self.stream.finished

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
        if self.recording or (fresh.nbytes > _UPLOADED_ZEROS and fresh.allocation.host is None):
            self.launch(_fill_cell, fresh.size, fresh.reshape(-1), fresh.dtype.type(0))
            return fresh
        zeros = np.zeros(min(fresh.nbytes, _UPLOADED_ZEROS), np.uint8)
        for offset in range(0, fresh.nbytes, _UPLOADED_ZEROS):
            self.copies.fill(fresh.allocation, offset, zeros[: fresh.nbytes - offset])
        return fresh


def _fill_cell(index: Index, target: Array, value: Number) -> None:
    target[index] = value
