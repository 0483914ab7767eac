"""Several devices that take launches as one does, and run them as a graph."""

from __future__ import annotations

import math
import weakref
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from hetero.errors import InputError
from hetero.language.trees import leaves
from hetero.language.types import Function
from hetero.pool.tasks.accumulation import Accumulating
from hetero.pool.tasks.declared import substitute
from hetero.pool.tasks.jobs import Jobs
from hetero.pool.tasks.members import Member
from hetero.pool.tasks.scheduler import Scheduler
from hetero.pool.tasks.storage import Versions
from hetero.pool.tasks.task import Task
from hetero.runtime.commands.command import Event
from hetero.runtime.commands.observers import TaskRecord, observers
from hetero.runtime.commands.origin import origin
from hetero.runtime.device import Device
from hetero.runtime.launching.spaces import Space
from hetero.runtime.launching.wrapper import Wrapper, in_order
from hetero.runtime.memory.buffer import Buffer, Home, as_array, checked_dtype, checked_shape
from hetero.runtime.memory.sections import IN, OUT
from hetero.runtime.memory.structured import allocating_fields, copying_fields


class TaskGraph(Home):
    """Launches give the result that they would one by one. Any thread may use it."""

    def __init__(self, devices: Sequence[Device]) -> None:
        self.devices = tuple(devices)
        """Those that share the work."""
        self.spec = ",".join(device.spec for device in devices)
        self.fast = any(device.fast for device in devices)
        members, host = tuple(map(self._member, devices)), Member(None, "host")
        self._members = dict(zip(devices, members, strict=True))
        self._jobs, self._scheduler = Jobs(members, host), Scheduler(members, host)
        weakref.finalize(self, self._scheduler.close).atexit = False

    @property
    def compile_seconds(self) -> float:
        """The time spent so far on compiling kernels, or on loading them from the cache."""
        return sum(device.compile_seconds for device in self.devices)

    @allocating_fields
    def empty(self, shape: int | tuple[int, ...], dtype: DTypeLike = "float64") -> Buffer:
        return self._buffer(shape, dtype, zeros=False)

    @allocating_fields
    def zeros(self, shape: int | tuple[int, ...], dtype: DTypeLike = "float64") -> Buffer:
        return self._buffer(shape, dtype, zeros=True)

    @copying_fields
    def array(self, values: ArrayLike, dtype: DTypeLike | None = None) -> Buffer:
        host = as_array(values, dtype)
        buffer = self.empty(host.shape, host.dtype)
        assert isinstance(buffer.allocation, Versions)
        storage = buffer.allocation.storage
        storage.cells.reshape(host.shape)[...] = host
        storage.written(storage.whole, None)
        return buffer

    def shared(self, shape: int | tuple[int, ...], dtype: DTypeLike = "float64") -> NoReturn:
        raise _needs_one_device("shared")

    def from_dlpack(self, array: Any) -> NoReturn:
        raise _needs_one_device("from_dlpack")

    def record(self) -> NoReturn:
        raise _needs_one_device("record")

    def source(self, *launch: Any, **reduce: Any) -> NoReturn:
        raise _needs_one_device("source")

    def read_cells(self, buffer: Buffer, *, wait: bool = True) -> NDArray[Any]:
        with self._scheduler.turn([buffer], IN) as [(storage, section, _)]:
            storage.to_host(section, IN)
            return storage.array(section, IN).copy()

    def write_cells(self, buffer: Buffer, host: NDArray[Any]) -> None:
        with self._scheduler.turn([buffer], OUT) as [(storage, section, _)]:
            storage.to_host(section, OUT)
            storage.array(section, OUT)[...] = host
            storage.written(section, None)

    def launch(
        self,
        kernel: Function | Wrapper,
        space: Space | None,
        *arguments: Any,
        after: Iterable[Any] = (),
        priority: int = 0,
        **keywords: Any,
    ) -> Event:
        """Add a task, which runs on one device once the tasks that it depends on have ended.

        It depends on those that share a cell with it, if either writes it, and on the events in
        `after`. Of the tasks that could start, those of higher `priority` do so first.
        """
        if keywords:
            arguments = in_order(kernel, arguments, keywords)
        if type(kernel) is Accumulating:
            return kernel.launch_on(self, space, arguments, after, priority)
        earlier = self._own_tasks(after) if after else ()
        if type(priority) is not int and not isinstance(priority, np.integer):
            raise InputError(f"A priority is an int, not {priority!r}.")
        scalars: list[Any] = []
        job, buffers = self._jobs.of(kernel, space, arguments, scalars)
        task = Task(self._scheduler, job, arguments, scalars, int(priority), origin())
        if observers:
            task.record = TaskRecord(
                job.name, task.origin, "", [x.record for x in earlier if x.record]
            )
        self._scheduler.submit(task, buffers, earlier)
        if job.synchronous:
            task.wait()
        return task

    def wait(self) -> None:
        self._scheduler.wait()

    def lend(self, arguments: tuple[Any, ...], device: Device) -> tuple[Any, ...]:
        """For the runtime's own use: the arguments, with a member's read-only buffers for ours."""
        given = [x for x in leaves(arguments) if isinstance(x, Buffer)]
        if not given:
            return arguments
        member = self._members[device]
        with self._scheduler.turn(given, IN) as uses:
            if member.in_place:
                for storage, section, _ in uses:
                    storage.to_host(section, IN)
                lent = [storage.view(device, section)[...] for storage, section, _ in uses]
            else:
                lent = [copy.buffer[...] for copy in member.copies_for(uses)]
        for buffer in lent:
            buffer.read_only = "a reduction on a pool only reads its buffers"
        return tuple(substitute(arguments, iter(lent)))

    def _member(self, device: Device) -> Member:
        twins = [other for other in self.devices if other.spec == device.spec]
        label = f"{device.spec} #{twins.index(device) + 1}" if len(twins) > 1 else device.spec
        device.stream.spec = label
        return Member(device, label)

    def _buffer(self, shape: int | tuple[int, ...], dtype: DTypeLike, *, zeros: bool) -> Buffer:
        lengths, cells = checked_shape(shape), checked_dtype(dtype)
        storage = self._scheduler.new_storage(math.prod(lengths), cells, zeros=zeros)
        return Buffer(self, Versions(self._scheduler, storage), cells, lengths)

    def _own_tasks(self, events: Iterable[Any]) -> list[Task]:
        """The events that are this graph's. The others are waited for here and now."""
        own = []
        for event in events:
            if isinstance(event, Task) and event.scheduler is self._scheduler:
                own.append(event)
            else:
                event.wait()
        return own


def _needs_one_device(method: str) -> InputError:
    return InputError(f"A pool has no `{method}`, as its work moves about. Ask a single device.")
