"""A device, as users see it."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from hetero.backend import DeviceInfo, Queue
from hetero.compiler.signature import Parameter
from hetero.errors import InputError
from hetero.language.types import Function
from hetero.runtime.commands.stream import Event, Stream
from hetero.runtime.launching.arguments import HostArrayError, flatten
from hetero.runtime.launching.executables import Executables
from hetero.runtime.launching.launch import Launch, Plan
from hetero.runtime.launching.launchable import Launchable
from hetero.runtime.launching.planning import Planner
from hetero.runtime.launching.spaces import Space
from hetero.runtime.measuring.tuning import Tuner
from hetero.runtime.memory.buffer import (
    Buffer,
    as_array,
    as_bytes,
    checked_dtype,
    checked_shape,
    copy_cells,
    fill_with_zeros,
)
from hetero.runtime.memory.exchange import is_on_card
from hetero.runtime.memory.host_arrays import HostArrays, shared_buffer
from hetero.runtime.reductions import chunks
from hetero.runtime.reductions.checkpoint import Where
from hetero.runtime.reductions.chunks import Progress
from hetero.runtime.reductions.partial import Partial
from hetero.runtime.reductions.reducing import Reducing
from hetero.runtime.reductions.reduction import PreparedReduction, Reduction
from hetero.runtime.reductions.totals import Totals


class Device(Reducing):
    """Runs kernels and holds buffers; get one from `ht.device`. Any thread may use it."""

    def __init__(self, info: DeviceInfo, queue: Queue, *, spec: str, fast: bool) -> None:
        self.info, self.spec, self.fast = info, spec, fast
        self.backend, self.name, self.kind = info.backend, info.name, info.kind
        self.stream = Stream(queue, info, checked=not fast)
        self.executables = Executables(self.stream, info, fast=fast)
        self.tuner = Tuner(self)
        self._planner = Planner(self.executables, self.tuner)
        self._totals = Totals(self)

    def __repr__(self) -> str:
        return f"<device {self.spec}: {self.name}>"

    @property
    def compile_seconds(self) -> float:
        """The time spent so far on compiling kernels, or on loading them from the cache."""
        return self.executables.seconds

    def empty(self, shape: int | tuple[int, ...], dtype: DTypeLike = "float64") -> Buffer:
        """A new buffer with undefined contents."""
        lengths, cells = checked_shape(shape), checked_dtype(dtype)
        return Buffer(
            self, self.stream.allocate(math.prod(lengths) * cells.itemsize), cells, lengths
        )

    def zeros(self, shape: int | tuple[int, ...], dtype: DTypeLike = "float64") -> Buffer:
        """A new buffer of zeros."""
        buffer = self.empty(shape, dtype)
        fill_with_zeros(buffer)
        return buffer

    def array(self, values: ArrayLike, dtype: DTypeLike | None = None) -> Buffer:
        """A new buffer with a copy of `values`."""
        if is_on_card(values) and not isinstance(values, Buffer):
            source = self.from_dlpack(values)
            buffer = self.empty(source.shape, source.dtype if dtype is None else dtype)
            copy_cells(buffer, source)
            self.wait()  # the caller may change `values` on return
            return buffer
        host = as_array(values, dtype)
        buffer = self.empty(host.shape, host.dtype)
        self.stream.fill(buffer.allocation, 0, as_bytes(np.ascontiguousarray(host, buffer.dtype)))
        return buffer

    def shared(self, shape: int | tuple[int, ...], dtype: DTypeLike = "float64") -> Buffer:
        """A new buffer of zeros that the host can use too: `np.from_dlpack` gives a view of it."""
        lengths, cells = checked_shape(shape), checked_dtype(dtype)
        allocation = self.stream.allocate_shared(math.prod(lengths) * cells.itemsize)
        buffer = Buffer(self, allocation, cells, lengths)
        fill_with_zeros(buffer)
        return buffer

    def from_dlpack(self, array: Any) -> Buffer:
        """A buffer that is an array of NumPy, CuPy, PyTorch or the like, and not a copy of it."""
        return shared_buffer(self, array)

    def source(self, kernel: Function, space: Space, *arguments: Any, **reduce: Any) -> str:
        """The code generated for a launch or, given `op=`, a reduction. Nothing is run."""
        if reduce:
            job = PreparedReduction(Reduction(kernel, space, arguments, **reduce), self)
            return self.executables.source(job.executable)
        values: tuple[list[Any], list[Buffer]] = [], []
        parameters = flatten(HostArrays(self, arguments).arguments, *values)
        plan = self._planner.plan(kernel, space, parameters, values)
        return self.executables.source(plan.executable)

    def launch(
        self,
        kernel: Function | Launchable,
        space: Space | None,
        *arguments: Any,
        after: Iterable[Any] = (),
        priority: int = 0,
    ) -> Event:
        """Run `kernel(index, *arguments)` for each index of a space.

        It returns at once, unless some arguments are NumPy arrays. Those are written in place.
        `after` lists events to wait for first. `priority` matters on a pool only.
        """
        for event in after:
            event.wait()
        if isinstance(kernel, Launchable):
            return kernel.launch_on(self, space, arguments)
        if space is None:
            raise InputError("Only a host task needs no space. Give a count, a range or a shape.")
        scalars: list[Any] = []
        buffers: list[Buffer] = []
        try:
            parameters = flatten(arguments, scalars, buffers)
        except HostArrayError:
            pass
        else:
            plan = self._planner.plan(kernel, space, parameters, (scalars, buffers))
            return self.stream.submit(Launch(self.stream, plan, scalars, buffers))
        return self._launch_on_host_arrays(kernel, space, arguments)

    def wait(self) -> None:
        """Wait for all launches, and raise the error of any that failed."""
        self.stream.wait()

    def _quickly(self, kernel: Function, space: Space, arguments: tuple[Any, ...], op: Any) -> Any:
        return self._totals.value(kernel, space, arguments, op)

    def _run(self, reduction: Reduction, progress: Progress | None, checkpoint: Where) -> Partial:
        return chunks.run(PreparedReduction(reduction, self), progress, checkpoint)

    def _launch_on_host_arrays(
        self, kernel: Function, space: Any, arguments: tuple[Any, ...]
    ) -> Event:
        host_arrays = HostArrays(self, arguments)
        scalars: list[Any] = []
        buffers: list[Buffer] = []
        parameters = flatten(host_arrays.arguments, scalars, buffers)
        plan = self._planner.plan(kernel, space, parameters, (scalars, buffers))
        event = self.stream.submit(Launch(self.stream, plan, scalars, buffers))
        event.wait()
        host_arrays.bring_back(buffers[slot] for slot in plan.executable.program.written)
        return event

    def plan(self, kernel: Function, space: Any, parameters: tuple[Parameter, ...]) -> Plan:
        """For the runtime's own use: a launch, compiled and cut into groups."""
        return self._planner.plan(kernel, space, parameters)
