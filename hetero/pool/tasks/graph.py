"""Several devices that take launches as one does, and run them as a graph."""

from __future__ import annotations

import atexit
import math
import os
import sys
import weakref
from collections.abc import Iterable, Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from hetero.errors import InputError
from hetero.language.trees import leaves
from hetero.language.types import Function
from hetero.pool.tasks.accumulation import Accumulating
from hetero.pool.tasks.buffer import SharedBuffer, Versions
from hetero.pool.tasks.declared import substitute
from hetero.pool.tasks.jobs import Jobs
from hetero.pool.tasks.members import Member
from hetero.pool.tasks.scheduler import Scheduler
from hetero.pool.tasks.task import Task
from hetero.runtime.commands.stream import Event
from hetero.runtime.device import Device
from hetero.runtime.launching.launchable import Launchable
from hetero.runtime.launching.origin import origin
from hetero.runtime.launching.spaces import Space
from hetero.runtime.measuring.profile import recording
from hetero.runtime.measuring.task_records import TaskRecord
from hetero.runtime.memory.buffer import Buffer, as_array, checked_dtype, checked_shape
from hetero.runtime.memory.sections import IN

_schedulers: weakref.WeakSet[Scheduler] = weakref.WeakSet()
os.register_at_fork(after_in_child=_schedulers.clear)


@atexit.register
def _finish_tasks() -> None:
    """A host task may have a file to write, so a program that ends well waits for its tasks."""
    if not hasattr(sys, "last_value"):
        for scheduler in tuple(_schedulers):
            scheduler.wait()


class TaskGraph:
    """Launches give the result that they would one by one. Any thread may use it."""

    def __init__(self, devices: Sequence[Device]) -> None:
        """The devices must be the graph's own: it takes their errors, and times their work."""
        self.devices = tuple(devices)
        self.spec = ",".join(device.spec for device in devices)
        self.fast = any(device.fast for device in devices)
        members, host = tuple(map(self._member, devices)), Member(None, "host")
        self._members = dict(zip(devices, members, strict=True))
        self._jobs, self._scheduler = Jobs(members, host), Scheduler(members, host)
        _schedulers.add(self._scheduler)
        weakref.finalize(self, self._scheduler.close).atexit = False

    @property
    def compile_seconds(self) -> float:
        """The time spent so far on compiling kernels, or on loading them from the cache."""
        return sum(device.compile_seconds for device in self.devices)

    def empty(self, shape: int | tuple[int, ...], dtype: DTypeLike = "float64") -> Buffer:
        """A new buffer with undefined contents."""
        return self._buffer(shape, dtype, zeros=False)

    def zeros(self, shape: int | tuple[int, ...], dtype: DTypeLike = "float64") -> Buffer:
        """A new buffer of zeros."""
        return self._buffer(shape, dtype, zeros=True)

    def array(self, values: ArrayLike, dtype: DTypeLike | None = None) -> Buffer:
        """A new buffer with a copy of `values`."""
        host = as_array(values, dtype)
        buffer = self.empty(host.shape, host.dtype)
        storage = cast(Versions, buffer.allocation).storage
        storage.cells.reshape(host.shape)[...] = host
        storage.written(storage.whole, None)
        return buffer

    def launch(
        self,
        kernel: Function | Launchable,
        space: Space | None,
        *arguments: Any,
        after: Iterable[Any] = (),
        priority: int = 0,
    ) -> Event:
        """Add a task, which runs on one device once the tasks that it depends on have ended.

        It depends on those that share a cell with it, if either writes it, and on the events in
        `after`. Of the tasks that could start, those of higher `priority` do so first.
        """
        if type(kernel) is Accumulating:
            return kernel.launch_on(self, space, arguments, after, priority)
        earlier = self._own_tasks(after) if after else ()
        if type(priority) is not int and not isinstance(priority, np.integer):
            raise InputError(f"A priority is an int, not {priority!r}.")
        scalars: list[Any] = []
        job, buffers = self._jobs.of(kernel, space, arguments, scalars)
        task = Task(self._scheduler, job, arguments, scalars, int(priority), origin())
        if recording:
            task.record = TaskRecord(
                job.name, task.origin, "", (), [x.record for x in earlier if x.record]
            )
        self._scheduler.submit(task, buffers, earlier)
        if job.synchronous:
            task.wait()
        return task

    def wait(self) -> None:
        """Wait for all launches, and raise the error of the first that failed."""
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
                lent = [storage.view(device, section) for storage, section, _ in uses]
            else:
                lent = [copy.buffer[...] for copy in member.copies_for(uses)]
        for buffer in lent:
            buffer.read_only = "a reduction on a pool only reads its buffers"
        return cast(tuple[Any, ...], substitute(arguments, iter(lent)))

    def _member(self, device: Device) -> Member:
        twins = [other for other in self.devices if other.spec == device.spec]
        label = f"{device.spec} #{twins.index(device) + 1}" if len(twins) > 1 else device.spec
        device.stream.spec = label
        return Member(device, label)

    def _buffer(self, shape: int | tuple[int, ...], dtype: DTypeLike, *, zeros: bool) -> Buffer:
        lengths, cells = checked_shape(shape), checked_dtype(dtype)
        storage = self._scheduler.new_storage(math.prod(lengths), cells, zeros=zeros)
        versions: Any = Versions(self._scheduler, storage)
        return SharedBuffer(cast(Device, self), versions, cells, lengths)

    def _own_tasks(self, events: Iterable[Any]) -> list[Task]:
        """The events that are this graph's. The others are waited for here and now."""
        own = []
        for event in events:
            if isinstance(event, Task) and event.scheduler is self._scheduler:
                own.append(event)
            else:
                event.wait()
        return own
