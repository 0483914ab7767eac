"""A device, as users see it."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from hetero.backend import DeviceInfo, Queue
from hetero.compiler.frontend import Call
from hetero.compiler.guards import all_hold
from hetero.compiler.signature import Constant, Parameter, TupleType
from hetero.errors import InputError
from hetero.language.kernel import Kernel
from hetero.language.types import Function
from hetero.runtime import chunks, spaces
from hetero.runtime.arguments import HostArrayError, flatten
from hetero.runtime.buffer import Buffer, as_bytes, checked_dtype, checked_shape
from hetero.runtime.chunks import Progress
from hetero.runtime.executables import Executables, remember
from hetero.runtime.host_arrays import HostArrays
from hetero.runtime.launch import Launch, Plan
from hetero.runtime.launchable import Launchable
from hetero.runtime.partial import Partial
from hetero.runtime.reduction import PreparedReduction, Reduction
from hetero.runtime.spaces import Space
from hetero.runtime.stream import Event, Stream

_ZEROS_AT_ONCE = 1 << 24
_LEAST_WORK = 1 << 16
"""The operations that make a group worth a thread's while."""


class Device:
    """Runs kernels and holds buffers; get one from `ht.device`. Any thread may use it."""

    def __init__(self, info: DeviceInfo, queue: Queue, *, spec: str, fast: bool) -> None:
        self.info, self.spec, self.fast = info, spec, fast
        self.backend, self.name, self.kind = info.backend, info.name, info.kind
        self.stream = Stream(queue, info, checked=not fast)
        self.executables = Executables(self.stream, info, fast=fast)
        self._plans: dict[Any, Plan] = {}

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
        zeros = np.zeros(min(buffer.nbytes, _ZEROS_AT_ONCE), np.uint8)
        for offset in range(0, buffer.nbytes, _ZEROS_AT_ONCE):
            self.stream.fill(buffer.allocation, offset, zeros[: buffer.nbytes - offset])
        return buffer

    def array(self, values: ArrayLike, dtype: DTypeLike | None = None) -> Buffer:
        """A new buffer with a copy of `values`."""
        try:
            host = np.asarray(values, dtype)
        except (TypeError, ValueError) as error:
            raise InputError(f"These values make no array: {error}") from None
        buffer = self.empty(host.shape, host.dtype)
        self.stream.fill(buffer.allocation, 0, as_bytes(np.ascontiguousarray(host, buffer.dtype)))
        return buffer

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
        scalars: list[Any] = []
        buffers: list[Buffer] = []
        try:
            parameters = flatten(arguments, scalars, buffers)
        except HostArrayError:
            pass
        else:
            plan = self.plan(kernel, space, parameters)
            return self.stream.submit(Launch(self.stream, plan, scalars, buffers))
        return self._launch_on_host_arrays(kernel, space, arguments)

    def reduce(
        self,
        kernel: Function,
        space: Space,
        *arguments: Any,
        op: str | Function = "sum",
        identity: Any = None,
        progress: Progress | None = None,
    ) -> Any:
        """Combine what a kernel returns for each index, in an order that no device changes.

        `op` is "sum", "min", "max", or a commutative and associative function. Tuples are combined
        field by field, unless a function comes with a tuple for its `identity`.
        """
        options = {"op": op, "identity": identity, "progress": progress}
        return self.partial(kernel, space, *arguments, **options).value

    def partial(
        self,
        kernel: Function,
        space: Space,
        *arguments: Any,
        op: str | Function = "sum",
        identity: Any = None,
        progress: Progress | None = None,
    ) -> Partial:
        """Like `reduce`, but the result can be merged with those for other ranges."""
        reduction = Reduction(kernel, space, arguments, op, identity)
        return chunks.run(PreparedReduction(reduction, self), progress)

    def wait(self) -> None:
        """Wait for all launches, and raise the error of any that failed."""
        self.stream.wait()

    def _launch_on_host_arrays(
        self, kernel: Function, space: Any, arguments: tuple[Any, ...]
    ) -> Event:
        host_arrays = HostArrays(self, arguments)
        scalars: list[Any] = []
        buffers: list[Buffer] = []
        plan = self.plan(kernel, space, flatten(host_arrays.arguments, scalars, buffers))
        event = self.stream.submit(Launch(self.stream, plan, scalars, buffers))
        event.wait()
        host_arrays.bring_back(buffers[slot] for slot in plan.executable.program.written)
        return event

    def plan(self, kernel: Function, space: Any, parameters: tuple[Parameter, ...]) -> Plan:
        """For the runtime's own use: a launch, compiled and cut into groups."""
        key = kernel, space, parameters
        try:
            plan = self._plans.get(key)
        except TypeError:
            return self._new_plan(kernel, space, parameters)  # such as for a shape given as a list
        if plan is None or not all_hold(plan.executable.program.traced.guards):
            plan = remember(self._plans, key, self._new_plan(kernel, space, parameters))
        return plan

    def _new_plan(self, kernel: Function, space: Any, parameters: tuple[Parameter, ...]) -> Plan:
        function, target = Kernel(kernel).function, self.stream.queue.target
        grid = spaces.grid(space, target, target.lanes)
        types = (
            int,
            *flatten(grid.geometry, [], []),
            Constant(function),
            TupleType(tuple, parameters),
        )
        executable = self.executables.compiled(Call(grid.harness, types, grid.group_size, function))
        if executable.program.traced.bounded:
            indices = _LEAST_WORK // len(executable.program.statements)
            grid = spaces.grid(space, target, max(target.lanes, 1 << indices.bit_length()))
        geometry: list[Any] = []
        flatten(grid.geometry, geometry, [])
        return Plan(executable, space, range(grid.groups), geometry)
